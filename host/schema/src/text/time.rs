//! Dates, times and durations. Times and durations are counted in nanoseconds, times from 1970.

use jiff::civil::{Date, DateTime};

pub(crate) const SECOND: i64 = 1_000_000_000;
pub(crate) const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// The numbers in `text`, which must be laid out like `layout`, where `0` stands for a digit.
fn fields<const N: usize>(text: &str, layout: &str) -> Option<[i16; N]> {
    let fits = |(b, want): (u8, u8)| {
        if want == b'0' {
            b.is_ascii_digit()
        } else {
            b == want
        }
    };
    if text.len() != layout.len() || !text.bytes().zip(layout.bytes()).all(fits) {
        return None;
    }
    let mut numbers = text
        .split(['-', ':'])
        .filter_map(|digits| digits.parse().ok());
    Some(std::array::from_fn(|_| numbers.next().unwrap_or_default()))
}

fn civil_date(text: &str) -> Option<Date> {
    let [year, month, day] = fields(text, "0000-00-00")?;
    Date::new(year, month as i8, day as i8).ok()
}

pub(crate) fn date(text: &str) -> Option<i128> {
    Some(civil_date(text)?.duration_since(EPOCH.date()).as_nanos())
}

/// An offset like `+02:00`, in seconds.
pub(crate) fn offset(text: &str) -> Option<i64> {
    let (sign, rest) = text.split_at_checked(1)?;
    let [hours, minutes] = fields(rest, "00:00")?.map(i64::from);
    let seconds = hours * 3600 + minutes * 60;
    match sign {
        "+" => Some(seconds),
        "-" => Some(-seconds),
        _ => None,
    }
}

/// RFC 3339.
pub(crate) fn date_time(text: &str) -> Option<i128> {
    let (day, rest) = text.split_once(['T', 't'])?;
    let (clock, rest) = rest.split_at_checked(8)?;
    let [hour, minute, second] = fields(clock, "00:00:00")?.map(i64::from);
    let (fraction, zone) = match rest.strip_prefix(['.', ',']) {
        Some(rest) => Some(split_digits(rest)).filter(|(digits, _)| !digits.is_empty())?,
        None => ("", rest),
    };
    let offset = if zone.eq_ignore_ascii_case("z") {
        0
    } else {
        offset(zone)?
    };
    let nanos = (hour * 3600 + minute * 60 + second - offset) * SECOND;
    (hour < 24 && minute < 60 && second < 60)
        .then_some(date(day)? + i128::from(nanos) + fraction_of(fraction, SECOND))
}

pub(crate) fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn fraction_of(digits: &str, unit: i64) -> i128 {
    let digits = &digits[..digits.len().min(18)];
    digits.parse::<i128>().unwrap_or(0) * i128::from(unit) / 10i128.pow(digits.len() as u32)
}

/// Go's: `1h30m`, `-1.5s`.
pub(crate) fn duration(text: &str) -> Option<i64> {
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total = 0i128;
    loop {
        let (whole, after) = split_digits(rest);
        let (fraction, after) = after.strip_prefix('.').map_or(("", after), split_digits);
        let (unit, after) = after.split_at(
            after
                .find(|c: char| c == '.' || c.is_ascii_digit())
                .unwrap_or(after.len()),
        );
        let unit = match unit {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3600 * SECOND,
            _ => return None,
        };
        let whole: u64 = if whole.is_empty() && !fraction.is_empty() {
            0
        } else {
            whole.parse().ok()?
        };
        total = total
            .checked_add(i128::from(whole) * i128::from(unit) + fraction_of(fraction, unit))?;
        rest = after;
        if rest.is_empty() {
            return (sign * total).try_into().ok();
        }
    }
}

/// The `duration` format: Go's, or any text with counts of units in it, like `3 days`.
pub(crate) fn lenient_duration(text: &str) -> Option<i64> {
    const UNITS: [(&[&str], &str, i64); 8] = [
        (&["ns"], "nano", 1),
        (&["us", "\u{b5}s"], "micro", 1_000),
        (&["ms"], "milli", 1_000_000),
        (&["s"], "sec", SECOND),
        (&["m"], "min", 60 * SECOND),
        (&["h", "hr"], "hour", 3600 * SECOND),
        (&["d"], "day", 86_400 * SECOND),
        (&["w", "wk"], "week", 604_800 * SECOND),
    ];
    if let Some(nanos) = duration(text) {
        return Some(nanos);
    }
    let (mut rest, mut total) = (text, None);
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let (count, after) = split_digits(&rest[start..]);
        let after = after.trim_ascii_start();
        rest = after.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '\u{b5}');
        let word = after[..after.len() - rest.len()].to_ascii_lowercase();
        if let Some((.., unit)) = UNITS
            .iter()
            .find(|(short, long, _)| short.contains(&word.as_str()) || word.starts_with(long))
        {
            total = Some(
                count
                    .parse::<i64>()
                    .ok()?
                    .checked_mul(*unit)?
                    .checked_add(total.unwrap_or(0))?,
            );
        }
    }
    total
}
