//! Decides from the head of a table what each of its columns is for.

mod clock;
mod series;

use self::clock::{ClockPlan, ClockSearch, head_times};
use crate::names::{Directory, unnamed};
use crate::rows::{NO_LABEL, trial_starts};
use crate::time::StepCounts;
use crate::{
    Clock, ClockKind, ColumnReport, Conventions, ErrorKind, ReadOptions, Role, TimeColumn,
};

/// What most cells of a column hold.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Kind {
    #[default]
    Number,
    Date {
        two_orders: bool,
        has_time: bool,
        offset: Option<i32>,
    },
    TimeOfDay,
    Text,
    /// Words and numbers beside the first rows only, such as an instrument's settings.
    Remarks,
    Empty,
}

/// A column as the head of its table shows it.
#[derive(Default)]
pub(crate) struct Column {
    pub name: String,
    /// The number that pandas put in the header.
    pub alias: Option<String>,
    /// It comes first and the header leaves it nameless.
    pub is_index: bool,
    pub kind: Kind,
    /// The format of its dates, if they are not in a usual one.
    pub format: Option<String>,
    /// Its numbers or times, with NaN for any other cell.
    pub head: Vec<f64>,
}

/// What to do with the cells of a column.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Use {
    /// Store the number at this place in the row.
    Value(usize),
    /// Read this field of the clock.
    Clock(usize),
    /// Count its numbers, in case the head misled.
    Watch,
    /// Count its uneven steps, for the same reason.
    Counter,
    Skip,
}

/// What a whole file showed that its head did not.
#[derive(Clone, Default)]
pub(crate) struct Corrections {
    pub numeric: Vec<usize>,
    pub not_clock: Vec<usize>,
    /// The clock, with the frequency of all the rows.
    pub clock: Option<Clock>,
    /// Whether other rows of the table lie elsewhere. An empty row at an edge is then a missing one.
    pub is_partition: bool,
}

pub(crate) struct Plan {
    pub states: Vec<String>,
    pub inputs: Vec<String>,
    pub uses: Vec<Use>,
    pub columns: Vec<ColumnReport>,
    pub clock: Option<ClockPlan>,
    /// The columns that label each row: those of the series, and then those of the trial.
    pub labels: Vec<usize>,
    pub series_labels: usize,
    /// Whether nobody named those. They are then constant in the head, and may yet prove to be ids.
    pub are_labels_guessed: bool,
    /// Whether the clock runs backwards in the head.
    pub is_newest_first: bool,
}

impl Plan {
    /// `labels` gives the label of each row of the head, from the columns that it is given.
    pub(crate) fn new(
        columns: &[Column],
        options: &ReadOptions,
        corrections: &Corrections,
        labels: impl Fn(&[usize]) -> Vec<u64>,
    ) -> Result<Self, ErrorKind> {
        let Conventions { by, trial, time, clock: earlier, .. } = &options.conventions;
        let directory = Directory::new(columns.iter().map(|c| (&*c.name, c.alias.as_deref())));
        let mut roles = Roles { columns, taken: vec![None; columns.len()] };
        let find_each = |names: &[String]| names.iter().map(|name| directory.find(name)).collect();
        // Future inputs need no header if they are alone, and neither ids nor a clock.
        let is_future = options.is_for_future();
        let is_nameless = || columns.iter().enumerate().all(|(i, c)| c.name == unnamed(i));
        let is_by_place = is_future && options.inputs.len() == columns.len() && is_nameless();
        let find_list = |list: Option<&String>| match list.map(|list| directory.find_list(list)) {
            Some(found) if found.is_ok() || !is_future => found,
            _ => Ok(Vec::new()),
        };

        let mut states =
            roles.take(find_each(options.states.as_deref().unwrap_or_default()), Role::State)?;
        let inputs: Result<_, _> = find_each(&options.inputs);
        let inputs =
            inputs.or_else(|error| is_by_place.then(|| (0..columns.len()).collect()).ok_or(error));
        let inputs = roles.take(inputs, Role::Input)?;
        let series = roles.take(find_list(by.as_ref()), Role::Trial)?;
        let mut label_columns =
            [&series[..], &roles.take(find_list(trial.as_ref()), Role::Trial)?].concat();
        let trials = labels(&label_columns);
        let starts = trial_starts(&trials, &mut { NO_LABEL });

        let named = if let TimeColumn::Named(list) = time { Some(list) } else { None };
        let named = roles.take(find_list(named), Role::Clock)?;
        let search = ClockSearch { columns, free: roles.free(), earlier: earlier.as_ref() };
        let clock = match time {
            TimeColumn::None => None,
            _ if named.is_empty() => search.guess(&starts, corrections, options.states.is_none()),
            _ => Some(search.named(&named)?),
        };
        let mut uses = vec![Use::Skip; columns.len()];
        let fields = clock.as_ref().map_or(&[][..], |clock| &clock.fields);
        for (field, &(column, _)) in fields.iter().enumerate() {
            (uses[column], roles.taken[column]) = (Use::Clock(field), Some(Role::Clock));
        }

        let (free, times) = (roles.free(), clock.as_ref().map(|_| head_times(columns, fields)));
        let kind = clock.as_ref().map(|plan| plan.clock.kind);
        let mut are_labels_guessed = false;
        if let Some(times) = times.as_ref().filter(|_| options.longest_lag > 0) {
            if let Some(ids) = series::find_ids(columns, &free, times, &trials, &labels) {
                let ids = label_columns.iter().chain(&ids).map(|&id| columns[id].name.clone());
                return Err(ErrorKind::SeveralSeries(ids.collect()));
            }
            let is_constant = |&column: &usize| {
                columns[column].may_label()
                    && labels(&[column]).windows(2).all(|pair| pair[0] == pair[1])
            };
            // A time of day goes back at each midnight.
            if label_columns.is_empty() && trials.is_empty() && kind != Some(ClockKind::TimeOfDay) {
                label_columns = free.iter().copied().filter(is_constant).collect();
                are_labels_guessed = !label_columns.is_empty();
            }
        }

        let is_number = |index: usize| {
            columns[index].kind == Kind::Number || corrections.numeric.contains(&index)
        };
        let is_refuted =
            |index| corrections.numeric.contains(&index) || corrections.not_clock.contains(&index);
        let watch = |action| if options.states.is_none() { action } else { Use::Skip };
        for index in free {
            let column = &columns[index];
            let times = times.as_ref().filter(|_| is_number(index) && !is_refuted(index));
            let (role, action) = match column.kind {
                _ if column.is_index => (Role::Index, Use::Skip),
                _ if times.is_some() && column.counts_rows(&starts) => {
                    (Role::Index, watch(Use::Counter))
                }
                _ if times.is_some() && label_columns.contains(&index) => (Role::Text, Use::Skip),
                _ if is_number(index) && options.states.is_some() => (Role::Unused, Use::Skip),
                _ if times
                    .is_some_and(|times| column.follows(times, kind == Some(ClockKind::Date))) =>
                {
                    (Role::Index, Use::Skip)
                }
                _ if is_number(index) => (Role::State, Use::Skip),
                Kind::Empty => (Role::Empty, watch(Use::Watch)),
                Kind::Text => (Role::Text, watch(Use::Watch)),
                _ => (Role::Text, Use::Skip),
            };
            (roles.taken[index], uses[index]) = (Some(role), action);
            states.extend((role == Role::State).then_some(index));
        }
        if states.is_empty() && options.states.is_none() {
            return Err(ErrorKind::NoStates);
        }
        for (place, &column) in states.iter().chain(&inputs).enumerate() {
            uses[column] = Use::Value(place);
        }
        label_columns.retain(|&column| !matches!(uses[column], Use::Value(_)));

        // Names keep the caller's spelling, so that a model's columns match from file to file.
        let trimmed = |names: &[String]| names.iter().map(|name| name.trim().to_owned()).collect();
        let found_states = || states.iter().map(|&state| columns[state].name.clone()).collect();
        let report =
            |(column, role): (&Column, Role)| ColumnReport { name: column.name.clone(), role };
        Ok(Self {
            states: options.states.as_deref().map_or_else(found_states, trimmed),
            inputs: trimmed(&options.inputs),
            uses,
            columns: columns.iter().zip(roles.taken.into_iter().flatten()).map(report).collect(),
            clock,
            labels: label_columns,
            series_labels: series.len(),
            are_labels_guessed,
            is_newest_first: times
                .is_some_and(|times| StepCounts::of(&times, &starts).is_newest_first()),
        })
    }

    pub(crate) fn width(&self) -> usize {
        self.states.len() + self.inputs.len()
    }

    /// How many times each row has: none, one, or one for each order of day and month.
    pub(crate) fn readings(&self) -> usize {
        self.clock.as_ref().map_or(0, |clock| 1 + usize::from(clock.two_orders))
    }

    /// Whether columns were named to tell trials or series apart.
    pub(crate) fn has_trials(&self) -> bool {
        !self.labels.is_empty() && !self.are_labels_guessed
    }

    /// What a row with these cells in its `labels` is called.
    pub(crate) fn id(&self, cells: impl Iterator<Item = String>) -> String {
        let count = if self.series_labels > 0 { self.series_labels } else { self.labels.len() };
        cells.take(count).collect::<Vec<_>>().join("/")
    }

    /// Whether a row is used just as it is stored.
    pub(crate) fn keeps_all_columns(&self) -> bool {
        self.uses.iter().enumerate().all(|(column, &action)| action == Use::Value(column))
    }

    pub(crate) fn name(&self, column: usize) -> String {
        self.columns[column].name.clone()
    }
}

/// The roles given out so far.
struct Roles<'a> {
    columns: &'a [Column],
    taken: Vec<Option<Role>>,
}

impl Roles<'_> {
    fn take(
        &mut self,
        found: Result<Vec<usize>, ErrorKind>,
        role: Role,
    ) -> Result<Vec<usize>, ErrorKind> {
        let found = found?;
        match found.iter().find(|&&column| self.taken[column].replace(role).is_some()) {
            None => Ok(found),
            Some(&column) => Err(ErrorKind::TwoRoles(self.columns[column].name.clone())),
        }
    }

    fn free(&self) -> Vec<usize> {
        (0..self.taken.len()).filter(|&column| self.taken[column].is_none()).collect()
    }
}
