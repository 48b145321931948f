use jiff::Timestamp;
use serde_json::Value;

/// How long ago a timestamp was, to about the precision that kubectl gives.
pub fn age(time: &Value, now: Timestamp) -> String {
    let Some(time) = time
        .as_str()
        .and_then(|time| time.parse::<Timestamp>().ok())
    else {
        return String::new();
    };
    match now.duration_since(time).as_secs() {
        // Two clocks differ by a little; more than that is a date to come, such as an expiry.
        ahead @ ..-2 => format!("in {}", length(-ahead)),
        seconds => length(seconds.max(0)),
    }
}

fn length(seconds: i64) -> String {
    let (minutes, hours, days) = (seconds / 60, seconds / 3600, seconds / 86_400);
    let both = |large, unit, small, small_unit| match small {
        0 => format!("{large}{unit}"),
        _ => format!("{large}{unit}{small}{small_unit}"),
    };
    match (minutes, hours, days) {
        (..2, _, _) => format!("{seconds}s"),
        (..10, _, _) => both(minutes, 'm', seconds % 60, 's'),
        (_, ..3, _) => format!("{minutes}m"),
        (_, ..8, _) => both(hours, 'h', minutes % 60, 'm'),
        (_, _, ..2) => format!("{hours}h"),
        (_, _, ..8) => both(days, 'd', hours % 24, 'h'),
        (_, _, ..730) => format!("{days}d"),
        _ => both(days / 365, 'y', days % 365, 'd'),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ages_lose_precision_as_they_grow() {
        let born = Value::from("1970-01-01T00:00:00Z");
        let ages = [
            -7200, -1, 119, 125, 300, 3600, 11_000, 90_000, 180_000, 900_000, 63_200_000,
        ]
        .map(|seconds| age(&born, Timestamp::from_second(seconds).unwrap()));
        assert_eq!(
            ages,
            [
                "in 120m", "0s", "119s", "2m5s", "5m", "60m", "3h3m", "25h", "2d2h", "10d", "2y1d"
            ]
        );
    }
}
