//! Scaler: how many instances a Deploy's load calls for. It has no unit, and only observes.

use paas_kinds::{Autoscaling, ScalerSpec, ScalerStatus};
use setpoint_sdk::machine::Load;
use setpoint_sdk::prelude::*;

/// Instances are added above 110% of a target, and taken away only if the rest would stay below 90% of it.
const MARGIN: f64 = 0.1;
/// While a second sample must bear out a rise.
const RECHECK_MS: u64 = 2_000;

pub fn observe(Drive { object, now, .. }: &Drive) -> Result<Observation<bool>, Failure> {
    let spec: ScalerSpec = object.spec.parse()?;
    let loads = machine::loads(&spec.deploy)?;
    let (status, poll_after_ms) = decide(&spec, object.status.parse()?, &loads, *now);
    Ok(Observation {
        conditions: vec![Condition::ready(true, "Scaling", &status.message)],
        status: json!(status),
        poll_after_ms,
        ..Observation::new(Identity::Local, false, false)
    })
}

/// How many instances would just meet every target, and the target that needs most.
fn demand(settings: &Autoscaling, load: &Load) -> (f64, &'static str) {
    let each = [
        (load.cpu as f64 / 10.0, settings.cpu_percent, "CPU"),
        (load.memory as f64 / 10.0, settings.memory_percent, "memory"),
        (
            load.in_flight as f64 / 1000.0,
            settings.in_flight,
            "requests in flight",
        ),
    ];
    let needs =
        |(used, target, what): (f64, Option<u32>, _)| Some((used / f64::from(target?), what));
    let most = each.into_iter().filter_map(needs);
    most.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((0.0, ""))
}

/// The status, and when to look again if the load stays as it is.
fn decide(
    spec: &ScalerSpec,
    last: ScalerStatus,
    loads: &[Load],
    now: Instant,
) -> (ScalerStatus, Option<u64>) {
    let settings = &spec.autoscaling;
    let count = last.count(spec.from, settings);
    let change = |replicas: u32, why: String| ScalerStatus {
        replicas,
        from: spec.from,
        decided_at: now,
        message: format!("{replicas} wanted: {why}"),
    };
    let window = u64::from(settings.scale_down_seconds) * 1000;
    let fresh = &loads[loads.partition_point(|load| load.at <= last.decided_at)..];
    let need = |load: &Load| demand(settings, load).0;
    let is_high =
        |load: &Load| count < settings.max && need(load) > f64::from(count) * (1.0 + MARGIN);
    // From the last sample before the window, so that all of it is covered.
    let start = fresh.iter().rposition(|load| load.at + window <= now);
    let calm = start.map(|start| &fresh[start..]).filter(|all| {
        // What an instance that is starting or down would use is not known.
        all.len() > 1 && all.iter().all(|load| load.processes >= count)
    });
    let peak = calm.map(|all| all.iter().map(need).fold(0.0, f64::max));
    let fewer = peak.map(|peak| ((peak / (1.0 - MARGIN)).ceil() as u32).max(settings.min));

    let status = if (last.from, last.replicas) != (spec.from, count) {
        change(count, "the Service's settings say so".into())
    } else if let [.., earlier, latest] = fresh
        && is_high(earlier)
        && is_high(latest)
    {
        let more = need(earlier).min(need(latest)).ceil() as u32;
        let why = format!(
            "{count} were above the target for {}",
            demand(settings, latest).1
        );
        change(more.min(settings.max), why)
    } else if let Some(fewer) = fewer.filter(|fewer| *fewer < count) {
        let seconds = settings.scale_down_seconds;
        change(fewer, format!("that many were enough for {seconds} s"))
    } else {
        last
    };
    // The machine says when the load changes, so an idle Service at its minimum is not looked at.
    let poll = match loads.last() {
        Some(load) if is_high(load) && load.at + window.max(60_000) > now => Some(RECHECK_MS),
        _ if status.replicas > settings.min => Some((window / 10).max(1000)),
        _ => None,
    };
    (status, poll)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The counts that follow from this many cores in use at each sample, 15 s apart.
    fn counts(cores: impl Iterator<Item = f64>) -> Vec<u32> {
        let autoscaling = Autoscaling {
            min: 1,
            max: 8,
            cpu_percent: Some(50),
            scale_down_seconds: 300,
            ..Autoscaling::default()
        };
        let spec = ScalerSpec {
            from: 1,
            autoscaling,
            ..ScalerSpec::default()
        };
        let (mut status, mut loads, mut counts) = (ScalerStatus::default(), Vec::new(), Vec::new());
        for (cpu, at) in cores.zip((15_000..).step_by(15_000)) {
            loads.push(Load {
                at,
                processes: status.replicas,
                cpu: (cpu * 1000.0) as u64,
                memory: 0,
                in_flight: 0,
            });
            let (next, _) = decide(&spec, status.clone(), &loads, at + 1);
            if next != status {
                counts.push(next.replicas);
            }
            status = next;
        }
        counts
    }

    fn cycle(pattern: &[f64], samples: usize) -> impl Iterator<Item = f64> {
        pattern.iter().copied().cycle().take(samples)
    }

    #[test]
    fn a_load_that_wavers_around_a_threshold_changes_the_count_once_at_most() {
        assert_eq!(counts(cycle(&[0.46, 0.54], 200)), [1]);
        assert_eq!(counts(cycle(&[0.6, 0.6, 0.3, 0.2, 0.4], 200)), [1, 2]);
        assert_eq!(counts(cycle(&[0.1, 0.1, 3.0], 200)), [1]);
    }

    #[test]
    fn the_count_rises_at_once_to_its_limit_and_falls_only_after_the_window() {
        let busy = || cycle(&[9.0], 4);
        assert_eq!(counts(busy().chain(cycle(&[0.0], 19))), [1, 8]);
        assert_eq!(counts(busy().chain(cycle(&[0.0], 22))), [1, 8, 1]);
    }
}
