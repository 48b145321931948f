//! Who should have each shard. Every replica works this out by itself, and gets the same.

/// Given each shard's holder among this many replicas, evens them out with the fewest moves.
pub(super) fn balance(holders: &[Option<usize>], replicas: usize) -> Vec<usize> {
    let mut loads = vec![0; replicas];
    for holder in holders.iter().flatten() {
        loads[*holder] += 1;
    }
    let lightest = |loads: &[usize]| (0..replicas).min_by_key(|it| loads[*it]).unwrap_or(0);
    let mut wanted = Vec::new();
    for holder in holders {
        wanted.push(holder.unwrap_or_else(|| {
            let taker = lightest(&loads);
            loads[taker] += 1;
            taker
        }));
    }
    while let Some(shard) = (0..wanted.len()).max_by_key(|shard| loads[wanted[*shard]]) {
        let (giver, taker) = (wanted[shard], lightest(&loads));
        if loads[giver] <= loads[taker] + 1 {
            break;
        }
        wanted[shard] = taker;
        loads[giver] -= 1;
        loads[taker] += 1;
    }
    wanted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_end_up_even_and_then_stay_whatever_the_order_of_the_moves() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let replicas = random.usize(1..20);
            let mut holders =
                Vec::from_iter((0..16).map(|_| random.bool().then(|| random.usize(..replicas))));
            for moves in 0.. {
                let wanted = balance(&holders, replicas);
                let due = (0..16).filter(|shard| holders[*shard] != Some(wanted[*shard]));
                let Some(shard) = random.choice(Vec::from_iter(due)) else {
                    break;
                };
                holders[shard] = Some(wanted[shard]);
                assert!(moves < 32);
            }
            for replica in 0..replicas {
                let load = holders.iter().filter(|it| **it == Some(replica)).count();
                assert!((16 / replicas..=16_usize.div_ceil(replicas)).contains(&load));
            }
        }
    }
}
