//! Running a random system, a given matrix or a fitted model.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use nlds_io::Argument::Name;
use nlds_io::{ReadOptions, TableWriter, TimeColumn};
use nlds_model::{Dynamics, Family, Link, Mat, MatRef, Model, Trajectory};
use nlds_sim::{NoiseLaw, Start, System};
use serde::{Deserialize, Serialize};

use crate::dataset::{FileOr, check_outputs, future_inputs, path_of};
use crate::driving::Driving;
use crate::error::{Error, Result, require};
use crate::observer::{Activity, Observer};
use crate::spec::parsed;
use crate::summary::{self, Section};
use crate::{AnyModel, ModelFile, Plant};

/// Rows are simulated and written about this many values at a time.
const BATCH_VALUES: usize = 1 << 18;

/// What to [`simulate`](simulate()). The default is section 7's matrix, with the identity link.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct SimulateSpec {
    /// How many steps follow the first state [default: 100000]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub steps: Option<usize>,

    /// Where to write the rows: CSV, or .npy, .tsv or .gz by the extension
    #[cfg_attr(feature = "clap", arg(short, long, value_name = "FILE", default_value = "-"))]
    pub output: Option<PathBuf>,

    /// Save the true model here
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub truth: Option<PathBuf>,

    /// Fixes the random matrix and the noise
    #[cfg_attr(feature = "clap", arg(long, value_name = "S", default_value_t))]
    pub seed: u64,

    /// The first state: zero, stationary, or a value for each state [default: zero]
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", allow_hyphen_values = true))]
    #[serde(deserialize_with = "parsed")]
    pub start: Option<FirstState>,

    /// The number of states of a random system [default: 5]
    #[cfg_attr(feature = "clap", arg(long, value_name = "D", help_heading = "System"))]
    pub dim: Option<usize>,

    /// The largest eigenvalue of its matrix: stable below 1 [default: 0.98]
    #[cfg_attr(feature = "clap", arg(long, help_heading = "System"))]
    pub rho: Option<f64>,

    /// Take the matrix from a table, with a row per state
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE", help_heading = "System"))]
    pub matrix: Option<FileOr<Mat<f64>>>,

    /// The link φ [default: identity]
    #[cfg_attr(feature = "clap", arg(long, value_name = "L", help_heading = "System"))]
    #[cfg_attr(feature = "clap", arg(help = format!("The link φ: {} [default: identity]", Link::spellings())))]
    pub link: Option<Link>,

    /// Run a saved model, with its own noise
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE", help_heading = "System"))]
    pub model: Option<FileOr<ModelFile>>,

    /// The model's inputs, a row per step
    #[cfg_attr(feature = "clap", arg(long, value_name = "INPUTS", help_heading = "System"))]
    pub future: Option<FileOr<Vec<f64>>>,

    /// gaussian, uniform, student-t:NU, poisson or bernoulli [default: gaussian, or the model's]
    #[cfg_attr(feature = "clap", arg(long, value_name = "LAW", help_heading = "System"))]
    #[serde(deserialize_with = "parsed")]
    pub noise: Option<NoiseLaw>,

    /// The noise's standard deviation [default: 1, or the model's]
    #[cfg_attr(feature = "clap", arg(long, value_name = "S", help_heading = "System"))]
    pub sigma: Option<f64>,

    /// The standard deviation of normal noise that a sensor adds to each state [default: 0, or the model's]
    #[cfg_attr(feature = "clap", arg(long, value_name = "S", help_heading = "System"))]
    pub sensor_sigma: Option<f64>,
}

/// Where a run begins, which is spelled `zero`, `stationary` or `1,0.5,-2`.
#[derive(Clone, Debug, Default)]
pub struct FirstState(pub Start);

impl FromStr for FirstState {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let values: Option<_> = text.split(',').map(|value| value.trim().parse().ok()).collect();
        let start = match text {
            "zero" => Some(Start::Zero),
            "stationary" => Some(Start::Stationary),
            _ => values.map(Start::State),
        };
        start.map(Self).ok_or("write zero, stationary, or numbers such as 1,0.5,-2")
    }
}

/// A finished run.
#[derive(Clone, Debug, Serialize)]
pub struct SimulateResult {
    /// How many rows it has.
    pub rows: usize,
    /// The names of its states.
    pub states: Vec<String>,
    /// The system's link, unless its states have several.
    pub link: Option<Link>,
    /// The law of its noise.
    pub noise: String,
    /// The seed.
    pub seed: u64,
    /// The rows, unless they went to an output, which leaves only their columns.
    #[serde(skip)]
    pub trajectory: Trajectory<'static>,
    #[serde(skip)]
    place: String,
}

/// Runs a system, into the output if there is one, and into memory if not.
pub fn simulate(spec: &SimulateSpec, observer: &dyn Observer) -> Result<SimulateResult> {
    spec.check()?;
    let file = spec.model.as_ref().map(FileOr::load).transpose()?;
    let options = file.as_ref().map(ModelFile::read_options).unwrap_or_default();
    match file.map(|file| file.model) {
        Some(AnyModel::Plant(plant)) => {
            let system = System::new(AnyModel::Plant(spec.plant(plant)?));
            run(system, None, NoiseLaw::Gaussian.to_string(), &options, spec, observer)
        }
        model => {
            let system = spec.system(model.as_ref().and_then(AnyModel::lag_model))?;
            let noise = system.law().map_or("mixed".into(), |law| law.to_string());
            let link = system.model().link().cloned();
            run(system, link, noise, &options, spec, observer)
        }
    }
}

fn run<M: Dynamics + Clone + Into<AnyModel>>(
    system: System<M>,
    link: Option<Link>,
    noise: String,
    options: &ReadOptions,
    spec: &SimulateSpec,
    observer: &dyn Observer,
) -> Result<SimulateResult> {
    let system = system.with_start(spec.start.clone().unwrap_or_default().0);
    let future = future_inputs(spec.future.as_ref(), options)?;
    let (steps, columns) = (spec.steps.unwrap_or(100_000), system.model().columns());
    let (modelled, columns) = (columns, &columns.recorded());
    let future = Driving::new(modelled, future, steps)?;
    let mut stream = system.stream_with_inputs(&future.inputs, spec.seed)?;
    stream.check_inputs(steps)?;

    let (rows, batch) = (steps.saturating_add(1), BATCH_VALUES.div_ceil(modelled.width()));
    let mut levels = Vec::new();
    let create = |path| TableWriter::create(path, columns.names(), rows as u64);
    let (mut writer, mut kept) = (spec.output.as_ref().map(create).transpose()?, Vec::<f64>::new());
    if writer.is_none() {
        kept.try_reserve_exact(rows.saturating_mul(columns.width()))
            .map_err(std::io::Error::from)?;
        nlds_linalg::prefer_huge_pages(&kept);
    }
    let mut write = |values: &[f64]| -> Result<()> {
        if let Some(writer) = &mut writer {
            return Ok(writer.write(values)?);
        }
        kept.extend(values);
        Ok(())
    };
    // Each batch is written while the next is simulated.
    let mut ready = Vec::new();
    for start in (0..rows).step_by(batch) {
        observer.progress(Activity::Simulating, start as u64, Some(rows as u64));
        if observer.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let (next, written) =
            rayon::join(|| stream.next_rows(batch.min(rows - start)), || write(&ready));
        written?;
        future.restore(modelled, start, next?, &mut levels, &mut ready);
    }
    write(&ready)?;
    if let Some(path) = &spec.truth {
        ModelFile::from(system.model().clone().into()).save(path)?;
    }
    writer.map(TableWriter::finish).transpose()?;
    Ok(SimulateResult {
        rows,
        states: columns.states().to_vec(),
        link,
        noise,
        seed: spec.seed,
        trajectory: Trajectory::new(kept, columns.clone())?,
        place: spec.output.as_ref().map_or("memory".into(), |path| path.display().to_string()),
    })
}

impl SimulateSpec {
    fn check(&self) -> Result<()> {
        let Self { matrix, model, future, .. } = self;
        let is_random = self.dim.is_some() || self.rho.is_some();
        require(
            !(is_random && (matrix.is_some() || model.is_some())),
            "{} and {} describe a random system; leave them out with {} or {}",
            &["dim", "rho", "matrix", "model"].map(Name),
        )?;
        require(
            model.is_none() || (matrix.is_none() && self.link.is_none()),
            "{} has its own weights and link; leave out {} and {}",
            &["model", "matrix", "link"].map(Name),
        )?;
        let inputs = [path_of(matrix), path_of(model), path_of(future)];
        check_outputs(inputs.into_iter().flatten(), &[&self.output, &self.truth])
    }

    /// `plant`, with white errors of the deviation that is asked for in the place of its own.
    fn plant(&self, plant: Plant) -> Result<Plant> {
        let sentence =
            "{} and {} do not apply to a model that was fitted by its free run; {} sets its errors";
        let is_plain = self.noise.is_none() && self.sensor_sigma.is_none();
        require(is_plain, sentence, &["noise", "sensor_sigma", "sigma"].map(Name))?;
        let Some(sigma) = self.sigma else { return Ok(plant) };
        Ok(plant.with_white_errors(sigma)?)
    }

    fn system(&self, model: Option<&Model>) -> Result<System> {
        let link = self.link.clone().unwrap_or_else(Link::identity);
        let (dim, rho) = (self.dim.unwrap_or(5), self.rho.unwrap_or(0.98));
        let system = match (model, &self.matrix) {
            (Some(model), _) => System::new(model.clone()),
            (_, None) => System::rand_bimod(dim, rho, link, self.seed)?,
            (_, Some(FileOr::File(path))) => System::from_matrix(link, load_matrix(path)?)?,
            (_, Some(FileOr::Value(matrix))) => System::from_matrix(link, matrix.clone())?,
        };
        let law = self.noise.or(system.law());
        require(
            self.sigma.is_none() || law.is_some_and(|law| law.family() == Family::Gaussian),
            "{} does not apply to counts or events, whose means fix their variances",
            &[Name("sigma")],
        )?;
        let system = match (law, self.sigma) {
            (Some(law), Some(sigma)) => system.with_noise(law, sigma)?,
            (Some(law), None) => system.with_law(law)?,
            (None, _) => system,
        };
        Ok(self
            .sensor_sigma
            .iter()
            .try_fold(system, |system, &sigma| system.with_sensors(&[sigma]))?)
    }
}

fn load_matrix(path: &Path) -> Result<Mat<f64>> {
    let mut options = ReadOptions::default();
    options.conventions.time = TimeColumn::None;
    let table = nlds_io::load(&[path], &options)?.trajectory;
    let (rows, columns) = (table.rows(), table.columns().width());
    let matrix = MatRef::from_row_major_slice(table.values(), rows, columns).to_owned();
    (rows == columns).then_some(matrix).ok_or(Error::NotSquare { path: path.into(), rows, columns })
}

impl fmt::Display for SimulateResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rows, link, noise, place, .. } = self;
        let link = link.as_ref().map_or(String::new(), |link| format!("link {link} and "));
        let names = summary::list(self.trajectory.columns().names());
        let line = format!("{rows} rows of {names}, with {link}{noise} noise, to {place}");
        summary::write(f, &[Section::new("Simulated").line(line)])
    }
}
