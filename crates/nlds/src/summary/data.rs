//! Which columns were taken as what, and which rows gave no sample.

use nlds_io::{Calendar, Clock, ClockKind, DateOrder, FileReport, LeftOut, Outliers, Reason, Role};

use super::section::Section;
use super::words::{count, list, number};

/// Files past these are only counted. The JSON has them all.
const FILES_SHOWN: usize = 4;

pub fn section(files: &[FileReport], samples: usize, segments: usize) -> Section {
    let mut section = Section::new("Data");
    let mut shown_columns = Vec::new();
    for file in files.iter().take(FILES_SHOWN) {
        section =
            section.line(format!("{}: {}, {}", file.file, count(file.rows, "row"), file.format));
        let columns = columns(file);
        if columns != shown_columns {
            section = section.lines(&columns);
            shown_columns = columns;
        }
        let left_out: Vec<_> = file.left_out.iter().map(lines_left_out).collect();
        section = section.lines(entry("left out", &left_out));
        section = section.lines(entry("missing", &outliers(&file.outliers)));
    }
    if let rest @ 1.. = files.len().saturating_sub(FILES_SHOWN) {
        section = section.line(format!("and {}", count(rest as u64, "more file")));
    }

    let total = |field: fn(&FileReport) -> u64| files.iter().map(field).sum::<u64>();
    let counted = |counts: &[(u64, &str)]| -> Vec<_> {
        counts.iter().filter(|entry| entry.0 > 0).map(|&(n, noun)| count(n, noun)).collect()
    };
    let (trials, incomplete) = (total(|file| file.trials), total(|file| file.incomplete_rows));
    let cuts = counted(&[
        (if trials > 1 { trials } else { 0 }, "trial"),
        (total(|file| file.holes), "clock hole"),
        (total(|file| file.restarts), "clock restart"),
        (incomplete, "incomplete row"),
    ]);
    let mut used =
        format!("{} in {}", count(samples as u64, "sample"), count(segments as u64, "segment"));
    if !cuts.is_empty() {
        used += &format!(", from {}", cuts.join(", "));
    }
    let (incomplete, seeding) = match incomplete > 0 && files.iter().any(|file| file.is_bridged) {
        true => (0, "at the start of a segment, or with a missing input"),
        false => (incomplete, "at the start of a segment"),
    };
    // A stream that carries on from a checkpoint has more samples than these files have rows.
    let seeds = total(|file| file.rows).saturating_sub(incomplete + samples as u64);
    let unused = [(incomplete, "with a missing value"), (seeds, seeding)];
    let unused = unused.iter().filter(|entry| entry.0 > 0);
    let unused: Vec<_> =
        unused.map(|&(rows, why)| format!("{} {why}", count(rows, "row"))).collect();
    section.line(used).lines(
        (!unused.is_empty()).then(|| format!("No sample from {}", unused.join(", or from "))),
    )
}

/// A number without the zeros that pad it: `0.001`.
fn short(value: f64) -> String {
    let padded = number(value);
    let plain = padded.parse::<f64>().unwrap_or(value).to_string();
    if plain.len() > 2 * padded.len() { padded } else { plain }
}

fn entry(label: &str, parts: &[String]) -> Option<String> {
    (!parts.is_empty()).then(|| format!("  {label:<9}{}", parts.join("; ")))
}

fn columns(file: &FileReport) -> Vec<String> {
    let named = |role: Role, remark: &str| {
        let columns = file.columns.iter().filter(|column| column.role == role);
        let names: Vec<_> = columns.map(|column| &column.name).collect();
        (!names.is_empty()).then(|| format!("{}{remark}", list(&names)))
    };
    let pace = file.clock.as_ref().map(|clock| describe(clock, file)).unwrap_or_default();
    let ignored = [
        (Role::Index, " (numbers the rows)"),
        (Role::Text, " (text)"),
        (Role::Empty, " (empty)"),
        (Role::Unused, " (not asked for)"),
    ];
    let ignored: Vec<_> = ignored.into_iter().filter_map(|(role, why)| named(role, why)).collect();
    let lines = [
        entry("states", named(Role::State, "").as_slice()),
        entry("inputs", named(Role::Input, "").as_slice()),
        entry(
            "trial",
            named(Role::Trial, if file.grouped { " (rows grouped by label)" } else { "" })
                .as_slice(),
        ),
        entry("clock", named(Role::Clock, &pace).as_slice()),
        entry("ignored", &ignored),
    ];
    lines.into_iter().flatten().collect()
}

fn describe(clock: &Clock, file: &FileReport) -> String {
    const UNITS: [(f64, &str); 4] =
        [(604_800.0, "week"), (86_400.0, "day"), (3600.0, "hour"), (60.0, "minute")];
    let step = clock.step.map_or("never moves".to_owned(), |step| {
        let unit = UNITS.iter().find(|(seconds, _)| step % seconds == 0.0);
        let step = match (clock.kind, clock.months, unit) {
            (ClockKind::Number, ..) => short(step),
            (_, Some(months), _) => count(months.into(), "month"),
            _ if clock.days_off != 0 && step > 43_200.0 => "1 working day".to_owned(),
            (.., Some((seconds, unit))) => count((step / seconds) as u64, unit),
            _ => format!("{} s", short(step)),
        };
        format!("steps of {step}")
    });
    let order = match clock.date_order {
        Some(DateOrder::DayFirst) => Some("day first"),
        Some(DateOrder::MonthFirst) => Some("month first"),
        None => clock.ambiguous.then_some("taken as day first, and month first cuts the same"),
    };
    let reversed = file.reversed.then_some("newest first, so read backwards");
    let repeats = (file.repeated_times > 0).then(|| count(file.repeated_times, "repeated time"));
    let sorted = file.sorted.then_some("out of order, so sorted");
    let irregular = (clock.calendar == Calendar::Irregular).then_some("irregular");
    let remarks = [Some(&*step), irregular, order, reversed, sorted, repeats.as_deref()];
    format!(" ({})", remarks.into_iter().flatten().collect::<Vec<_>>().join("; "))
}

/// The numbers that were taken as missing: each code with its columns, then the lone values.
fn outliers(found: &[Outliers]) -> Vec<String> {
    let (mut codes, lone): (Vec<_>, Vec<_>) = found.iter().partition(|found| found.is_code);
    codes.sort_by(|a, b| a.value.total_cmp(&b.value));
    let code = |same: &[&Outliers]| {
        let (value, times) = (same[0].value, same.iter().map(|found| found.count).sum());
        let columns: Vec<_> = same.iter().map(|found| &found.column).collect();
        format!("the code {}, {} in {}", short(value), count(times, "time"), list(&columns))
    };
    let mut parts: Vec<_> = codes.chunk_by(|a, b| a.value == b.value).map(code).collect();
    if let Some(Outliers { column, value, first_row, .. }) = lone.first() {
        let total = count(lone.iter().map(|found| found.count).sum(), "lone wild value");
        let columns: Vec<_> = lone.iter().map(|found| &found.column).collect();
        let (columns, value) = (list(&columns), short(*value));
        parts.push(format!("{total} in {columns} (first {column} = {value}, in row {first_row})"));
    }
    parts.extend((!parts.is_empty()).then(|| "--keep-outliers takes them as data".to_owned()));
    parts
}

fn lines_left_out(lines: &LeftOut) -> String {
    let (noun, place) = match lines.reason {
        Reason::Preamble => ("line", " above the table"),
        Reason::Units => ("row", " of units"),
        Reason::Comment => ("comment", ""),
        Reason::Empty => ("empty line", ""),
        Reason::SavedTwice => ("row", " saved twice"),
        Reason::RepeatedHeader => ("repeated header", ""),
        Reason::Footer => ("line", " of totals or notes"),
        Reason::OutsideRange => return "the rows outside the range asked for".to_owned(),
        Reason::Unreadable => ("unreadable line", ""),
        Reason::Unfinished => ("unfinished line", ""),
    };
    let from = if lines.count > 1 { "from line" } else { "line" };
    let line = lines.first_line.map(|line| format!(" ({from} {line})")).unwrap_or_default();
    format!("{}{place}{line}", count(lines.count, noun))
}
