//! Numbers and names for people to read. JSON and files keep every digit.

use nlds_model::Columns;

const DIGITS: i32 = 5;

/// Five significant digits, with an exponent only where that is shorter. NaN is a dash.
pub fn number(value: f64) -> String {
    let power = value.abs().log10().floor() as i32;
    match value {
        _ if value.is_nan() => "-".into(),
        _ if value.is_infinite() || (value.fract() == 0.0 && power < 9) => {
            format!("{}", value + 0.0)
        }
        _ if (-4..9).contains(&power) => {
            format!("{value:.*}", (DIGITS - 1 - power).max(0) as usize)
        }
        _ => format!("{value:.*e}", DIGITS as usize - 1),
    }
}

pub fn p_value(p: f64) -> String {
    match p {
        ..1e-4 => "<0.0001".into(),
        1e-4.. => format!("{p:.4}"),
        _ => number(p),
    }
}

/// A number with its noun: `1 row`, `2 rows`, `2 passes`.
pub fn count(count: u64, noun: &str) -> String {
    let plural = if noun.ends_with('s') { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}

pub fn percent(fraction: f64) -> String {
    format!("{}%", (1e6 * fraction).round() / 1e4)
}

pub fn duration(seconds: f64) -> String {
    if seconds < 1.0 { format!("{:.1} ms", 1e3 * seconds) } else { format!("{seconds:.2} s") }
}

/// The first few of `names`, and a count of the rest.
pub fn list(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<&str> = names.iter().take(SHOWN).map(AsRef::as_ref).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

pub fn describe_columns(columns: &Columns) -> String {
    match (list(columns.states()), columns.inputs()) {
        (states, []) => format!("the states {states}"),
        (states, inputs) => format!("the states {states} and the inputs {}", list(inputs)),
    }
}

/// Each state's name beside its entry of `values`.
pub fn by_state(columns: &Columns, values: impl Iterator<Item = f64>) -> String {
    let pair = |(state, value)| format!("{state} {}", number(value));
    list(&columns.states().iter().zip(values).map(pair).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_keep_five_digits_at_every_size() {
        let values =
            [0.0, -0.0, 12.0, 0.33143080, -3482258.63, 0.000123456, 1.23456e-7, 2.5e12, f64::NAN];
        let expected =
            ["0", "0", "12", "0.33143", "-3482259", "0.00012346", "1.2346e-7", "2.5000e12", "-"];
        assert_eq!(values.map(super::number), expected);
    }
}
