use std::time::Duration;

use jiff::{Span, SpanRelativeTo, Timestamp};

/// Reads a flag such as `--timeout 1m30s` or `--expires 30d`.
pub fn parse(text: &str) -> Result<Duration, String> {
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    text.parse::<Span>()
        .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
        .and_then(Duration::try_from)
        .map_err(|_| "give a length of time such as 30s, 5m, 24h or 30d".into())
}

/// Reads a flag such as `--since 10m` or `--since 2027-01-03T10:00:00Z`.
pub fn moment(text: &str) -> Result<Timestamp, String> {
    let ago = || Timestamp::now().checked_sub(parse(text).ok()?).ok();
    (text.parse().ok().or_else(ago)).ok_or_else(|| {
        "give a length of time ago such as 10m, or a timestamp such as 2027-01-03T10:00:00Z".into()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_add_up_and_nonsense_is_refused() {
        for (text, millis) in [
            ("0", 0),
            ("250ms", 250),
            ("1m30s", 90_000),
            ("2d", 172_800_000),
        ] {
            assert_eq!(parse(text), Ok(Duration::from_millis(millis)));
        }
        for text in ["", "5", "-1s", "soon"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
