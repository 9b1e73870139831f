//! Whole files into one trajectory.

use std::io::Read;
use std::path::Path;

use nlds_model::{Columns, Trajectory};

use crate::bytes::{ByteSource, name_of};
use crate::limits::reserve;
use crate::plan::Corrections;
use crate::reader::Input;
use crate::whole;
use crate::{Clock, Cut, ErrorKind, FileReport, ReadOptions, Result, Table, Time, Trial};

/// One or more files, read as one trajectory.
#[derive(Debug, Clone)]
pub struct Data {
    /// The rows of every file in turn, each file in time order.
    pub trajectory: Trajectory<'static>,
    /// What was made of each file.
    pub files: Vec<FileReport>,
    /// With [`ReadOptions::keep_times`], each row's time on its file's clock. The rows of a file
    /// with no clock have their numbers in it, from 0.
    pub times: Vec<f64>,
    /// The trials in turn, with their ids.
    pub trials: Vec<Trial>,
    /// The rows from which no lag reaches back, in order, with the first of each file.
    pub cuts: Vec<(usize, Cut)>,
}

impl Data {
    /// Each row's time for people to read. Empty without [`ReadOptions::keep_times`].
    pub fn labels(&self) -> impl Iterator<Item = Time> {
        self.trials.iter().flat_map(|trial| self.labels_of(trial))
    }

    /// The times of the `count` steps after the last row, or else the steps counted from `+1`.
    /// Needs [`ReadOptions::keep_times`].
    ///
    /// # Errors
    /// If the dates may be day first or month first.
    pub fn times_after(&self, count: usize) -> Result<Vec<Time>> {
        self.times_after_trial(self.trials.last(), count)
    }

    /// The clock of a trial's file, and the times of its rows.
    pub(crate) fn timeline(&self, trial: &Trial) -> (Option<&Clock>, &[f64]) {
        let clock = self.files.get(trial.file).and_then(|file| file.clock.as_ref());
        (clock, self.times.get(trial.rows.clone()).unwrap_or_default())
    }

    pub(crate) fn labels_of(&self, trial: &Trial) -> impl Iterator<Item = Time> + use<'_> {
        let (clock, times) = self.timeline(trial);
        times.iter().map(move |&time| clock.map_or(Time::Number(time), |clock| clock.label(time)))
    }

    pub(crate) fn times_after_trial(
        &self,
        trial: Option<&Trial>,
        count: usize,
    ) -> Result<Vec<Time>> {
        match trial.map(|trial| (trial.file, self.timeline(trial))) {
            Some((file, (Some(clock), times))) => {
                clock.after(times, count).map_err(|error| error.in_file(&self.files[file].file))
            }
            Some((_, (None, [.., last]))) => {
                Ok((1..=count).map(|step| Time::Number(last + step as f64)).collect())
            }
            _ => Ok(vec![Time::Missing; count]),
        }
    }
}

/// Reads files as one trajectory, in which each starts a trial. The path `-` is standard input.
///
/// The first file settles the default states, and the rest must have those columns.
///
/// # Errors
/// If a file is unreadable, damaged, ambiguous or past a limit, or lacks a named column.
pub fn load(paths: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Data> {
    let paths = paths.iter().map(AsRef::as_ref);
    let sources = paths.map(|path| (name_of(path), || Input::open(path)));
    load_all(sources, options.clone(), &Corrections::default())
}

/// Reads text or an array from memory or a pipe. Messages call it `name`.
///
/// # Errors
/// As [`load`]. Since the bytes cannot be read twice, also if their head misleads about a column.
pub fn load_from(
    name: &str,
    bytes: impl Read + Send + 'static,
    options: &ReadOptions,
) -> Result<Data> {
    let mut bytes = Some(bytes);
    let open = || {
        ByteSource::from_pipe(Box::new(bytes.take().ok_or(ErrorKind::NoRows)?)).map(Input::Bytes)
    };
    load_all([(name.to_owned(), open)], options.clone(), &Corrections::default())
}

/// Like [`load`], for arrays and frames in memory.
///
/// # Errors
/// As [`load`].
pub fn load_tables(tables: &[Table<'_>], options: &ReadOptions) -> Result<Data> {
    let source = |(index, table): (usize, _)| {
        let place = if tables.len() > 1 { format!(" {}", index + 1) } else { String::new() };
        (format!("{}{place}", Table::name(table)), move || Ok(Input::Table(table)))
    };
    load_all(tables.iter().enumerate().map(source), options.clone(), &Corrections::default())
}

/// Reads only the columns `options.inputs`, as future inputs: every row, in time order, end to end.
///
/// A table with no header and exactly that many columns is taken in order. To match the rows to
/// a series by id and time, use [`FutureInputs`](crate::FutureInputs).
///
/// # Errors
/// As [`load`].
pub fn load_inputs(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Vec<f64>> {
    let path = path.as_ref();
    let mut options = ReadOptions { longest_lag: 0, ..options.for_future() };
    (options.conventions.trial, options.conventions.by) = (None, None);
    if options.inputs.is_empty() {
        return Ok(Vec::new());
    }
    let file = whole::read(|| Input::open(path), &options, Corrections::default(), Vec::new());
    Ok(file.map_err(|error| error.in_file(&name_of(path)))?.rows.values)
}

/// Reads files, each given by its name and a way to open it, end to end.
pub(crate) fn load_all<'a, F: FnMut() -> Result<Input<'a>, ErrorKind>>(
    sources: impl IntoIterator<Item = (String, F)>,
    mut options: ReadOptions,
    corrections: &Corrections,
) -> Result<Data> {
    let (mut values, mut times, mut all_cuts) = (Vec::new(), Vec::new(), Vec::new());
    let (mut files, mut trials) = (Vec::<FileReport>::new(), Vec::<Trial>::new());
    let mut steps = Vec::new();
    for (name, open) in sources {
        let mut file = whole::read(open, &options, corrections.clone(), values)
            .map_err(|error| error.in_file(&name))?;
        trials.extend(file.trials(files.len()));
        let own_times = file.take_times();
        let (mut pipeline, rows, cuts) = (file.pipeline, file.rows, file.cuts);
        if options.keep_steps {
            steps.extend(
                pipeline
                    .steps(rows.len(), &cuts, &own_times)
                    .map_err(|error| error.in_file(&name))?,
            );
            // Later files count from the same origin.
            let counted = pipeline.clock().filter(|clock| clock.origin.is_some());
            options.conventions.clock = counted.or(options.conventions.clock);
        }
        let cuts = [(0, Cut::Trial)].into_iter().chain(cuts);
        all_cuts.extend(cuts.map(|(row, cut)| (rows.base / rows.width + row, cut)));
        if options.keep_times {
            reserve(&mut times, rows.len()).map_err(|kind| kind.of(name.as_ref()))?;
            let numbers = (options.rows.start..).take(rows.len()).map(|row| row as f64);
            if own_times.is_empty() { times.extend(numbers) } else { times.extend(own_times) }
        }
        options.states = Some(pipeline.reader.plan.states.clone());
        options.inputs = pipeline.reader.plan.inputs.clone();
        files.push(FileReport { file: name, ..pipeline.report() });
        values = rows.values;
    }
    let name = files.first().map_or("", |file| &file.file);
    let trajectory = Columns::new(options.states.unwrap_or_default(), options.inputs)
        .and_then(|columns| Trajectory::new(values, columns))
        .map_err(|error| ErrorKind::from(error).of(name.as_ref()))?;
    let mut trajectory = cut(trajectory, &all_cuts);
    if options.keep_steps {
        let name_of = |file: usize| Path::new(&files[file].file).file_name().unwrap_or_default();
        let id = |trial: &Trial| {
            trial.id.clone().unwrap_or_else(|| name_of(trial.file).display().to_string())
        };
        let timed = trajectory
            .with_steps(steps)
            .map_err(|error| ErrorKind::from(error).of(name.as_ref()))?;
        trajectory = timed.with_trial_ids(trials.iter().map(id).collect());
    }
    Ok(Data { trajectory, files, times, trials, cuts: all_cuts })
}

/// `trajectory` with these `cuts` made in it.
pub(crate) fn cut<'a>(trajectory: Trajectory<'a>, cuts: &[(usize, Cut)]) -> Trajectory<'a> {
    let rows = |trials| cuts.iter().filter(move |cut| (cut.1 == Cut::Trial) == trials);
    trajectory.with_trials(rows(true).map(|cut| cut.0)).with_breaks(rows(false).map(|cut| cut.0))
}
