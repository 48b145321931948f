use futures::FutureExt;

use super::*;

fn key(namespace: &str, number: usize) -> ObjectKey {
    ObjectKey::new("widgets", namespace, &format!("w{number}"))
}

fn take_all(queue: &Queue) -> Vec<ObjectKey> {
    std::iter::from_fn(|| queue.next().now_or_never()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_change_during_a_pass_brings_exactly_one_more() {
    let (queue, key) = (Queue::default(), key("a", 0));
    queue.wake(&key, Urgency::Routine);
    queue.wake(&key, Urgency::Changed);
    assert_eq!(take_all(&queue).len(), 1);
    queue.wake(&key, Urgency::Changed);
    queue.wake(&key, Urgency::Changed);
    assert_eq!(take_all(&queue), []);
    queue.done(&key, Done::default());
    assert_eq!(take_all(&queue).len(), 1);
    assert!(!queue.is_idle(&key));
    queue.done(&key, Done::default());
    assert_eq!(take_all(&queue), []);
    assert!(queue.is_idle(&key));
}

#[tokio::test(start_paused = true)]
async fn an_edit_starts_at_once_whatever_the_backlog_of_routine_checks() {
    let queue = Queue::default();
    (0..10_000).for_each(|number| queue.wake(&key("a", number), Urgency::Routine));
    assert_eq!(take_all(&queue).len(), MAX_ROUTINE);
    for edited in [key("a", 9_999), key("a", 10_000)] {
        queue.wake(&edited, Urgency::Changed);
        assert_eq!(take_all(&queue), [edited]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_busy_namespace_leaves_room_for_another() {
    let queue = Queue::default();
    (0..1_000).for_each(|number| queue.wake(&key("busy", number), Urgency::Changed));
    assert_eq!(take_all(&queue).len(), MAX_PER_NAMESPACE);
    queue.wake(&key("quiet", 0), Urgency::Changed);
    assert_eq!(take_all(&queue), [key("quiet", 0)]);
}

#[tokio::test(start_paused = true)]
async fn a_change_while_throttled_gets_its_pass_when_the_throttle_ends() {
    let (queue, key, start) = (Queue::default(), key("a", 0), Instant::now());
    for _ in 0..=REPAIR_BURST {
        queue.wake(&key, Urgency::Changed);
        queue.done(
            &queue.next().await,
            Done {
                repaired: true,
                ..Done::default()
            },
        );
    }
    assert_eq!(start.elapsed(), Duration::ZERO);
    queue.wake(&key, Urgency::Changed);
    assert_eq!(take_all(&queue), []);
    assert_eq!(queue.next().await, key);
    assert_eq!(start.elapsed(), REPAIR_INTERVAL);
}

#[tokio::test(start_paused = true)]
async fn failures_back_off_to_a_ceiling_and_a_change_cuts_the_wait_short() {
    let (queue, key) = (Queue::default(), key("a", 0));
    queue.wake(&key, Urgency::Changed);
    let mut waits = Vec::new();
    for _ in 0..40 {
        let start = Instant::now();
        queue.done(
            &queue.next().await,
            Done {
                failed: true,
                ..Done::default()
            },
        );
        waits.push(start.elapsed());
    }
    assert!(waits[..10].is_sorted());
    assert!((MAX_BACKOFF / 2..=MAX_BACKOFF).contains(&waits[39]));
    queue.wake(&key, Urgency::Changed);
    assert_eq!(take_all(&queue), [key]);
}

#[tokio::test(start_paused = true)]
async fn slow_routine_passes_leave_room_for_those_of_another_namespace() {
    let queue = Queue::default();
    (0..1_000).for_each(|number| queue.wake(&key("slow", number), Urgency::Routine));
    assert_eq!(take_all(&queue).len(), MAX_ROUTINE);
    queue.wake(&key("other", 0), Urgency::Routine);
    assert_eq!(take_all(&queue), [key("other", 0)]);
}
