//! The kinds of model that a fit can give, as one type.

use nlds_io::{ErrorKind, Saved, Storable};
use nlds_model::{
    Calibration, Columns, Dynamics, Family, Model, ModelError, Noise, PathBatch, Predictor, Stepper,
};
use nlds_statespace::{Autoregression, Ensemble, Plant, PlantStepper, Simulator};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

/// A model of any kind, and how the data that it describes is to be read.
pub type ModelFile = Saved<AnyModel>;

/// What a model file holds: one model of any kind, or one for each series.
pub type Models = nlds_io::Models<AnyModel>;

/// A fitted model. Scores, forecasts and simulations see it as [`Dynamics`].
#[derive(Clone, Debug, PartialEq)]
pub enum AnyModel {
    /// `x[t] = φ(W · z[t]) + noise`, with or without noisy sensors.
    Lagged(Model),
    /// Hidden states, or a lag model that was fitted by its free run.
    Plant(Plant),
}

/// An [`AnyModel`] laid out for stepping.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "they are the kinds of `AnyModel`")]
pub enum AnyStepper {
    Lagged(Box<Predictor>),
    Plant(PlantStepper),
}

impl AnyModel {
    /// The terms and weights, which every kind has but hidden states.
    pub fn regression(&self) -> Option<&Model> {
        match self {
            Self::Lagged(model) => Some(model),
            Self::Plant(plant) => match plant.simulator() {
                Simulator::Lagged(model) => Some(model),
                Simulator::Hidden(_) => None,
            },
        }
    }

    /// The networks, if it has hidden states.
    pub fn ensemble(&self) -> Option<&Ensemble> {
        let Self::Plant(plant) = self else { return None };
        if let Simulator::Hidden(ensemble) = plant.simulator() { Some(ensemble) } else { None }
    }
}

impl From<Model> for AnyModel {
    fn from(model: Model) -> Self {
        Self::Lagged(model)
    }
}

/// Methods that pass on to whichever kind `self` is.
macro_rules! delegate {
    ($(fn $name:ident(&self $(, $argument:ident: $kind:ty)*) -> $result:ty;)*) => {$(
        fn $name(&self $(, $argument: $kind)*) -> $result {
            match self {
                Self::Lagged(model) => model.$name($($argument),*),
                Self::Plant(plant) => plant.$name($($argument),*),
            }
        }
    )*};
}

#[deny(clippy::missing_trait_methods, reason = "a default would hide what one kind does")]
impl Dynamics for AnyModel {
    type Stepper = AnyStepper;

    delegate! {
        fn columns(&self) -> &Columns;
        fn noise(&self) -> &Noise;
        fn family_of(&self, state: usize) -> Family;
        fn is_linear(&self) -> bool;
        fn lipschitz(&self) -> Option<f64>;
        fn longest_lag(&self) -> usize;
        fn input_delay(&self) -> usize;
        fn check_start(&self, rows: &[f64], first: usize) -> Result<(), ModelError>;
        fn start(&self, rows: &[f64]) -> Vec<f64>;
        fn check_families(&self) -> Result<(), ModelError>;
        fn floor(&self, state: usize) -> Option<f64>;
        fn calibration(&self) -> Option<&Calibration>;
        fn lag_model(&self) -> Option<&Model>;
        fn filtered(&self) -> Option<&Model>;
    }

    fn stepper(&self) -> AnyStepper {
        match self {
            Self::Lagged(model) => AnyStepper::Lagged(model.stepper().into()),
            Self::Plant(plant) => AnyStepper::Plant(plant.stepper()),
        }
    }

    fn corrected_stepper(&self) -> AnyStepper {
        match self {
            Self::Lagged(model) => AnyStepper::Lagged(model.corrected_stepper().into()),
            Self::Plant(plant) => AnyStepper::Plant(plant.corrected_stepper()),
        }
    }
}

/// The same call on whichever kind of stepper `$any` is.
macro_rules! on_either {
    ($any:expr, $($call:tt)*) => {
        match $any {
            AnyStepper::Lagged(stepper) => stepper.$($call)*,
            AnyStepper::Plant(stepper) => stepper.$($call)*,
        }
    };
}

impl Stepper for AnyStepper {
    fn roll(
        &mut self,
        memory: &mut [f64],
        rows: &mut [f64],
        settle: impl FnMut(&[f64], &mut [f64]) + Send,
    ) {
        on_either!(self, roll(memory, rows, settle))
    }

    fn predict(&mut self, batch: &mut PathBatch, shift: &mut dyn FnMut(usize, &mut [f64])) {
        on_either!(self, predict(batch, shift))
    }

    fn advance(&mut self, batch: &mut PathBatch) {
        on_either!(self, advance(batch))
    }

    fn regressors(&mut self, memory: &[f64], row: &[f64]) -> &[f64] {
        on_either!(self, regressors(memory, row))
    }

    fn order(&self) -> usize {
        on_either!(self, order())
    }

    fn propagate(&mut self, memory: &mut [f64], row: &[f64], disturbance: &mut [f64]) {
        on_either!(self, propagate(memory, row, disturbance))
    }
}

/// A plant's keys. It has either the keys of an ensemble beside these, or a whole `lag_model`.
#[derive(Deserialize)]
struct SavedPlant<'a> {
    #[serde(borrow)]
    lag_model: Option<&'a RawValue>,
    free_run_errors: Autoregression,
}

impl Storable for AnyModel {
    fn to_keys(&self) -> Result<Map<String, Value>, ErrorKind> {
        let plant = match self {
            Self::Lagged(model) => return model.to_keys(),
            Self::Plant(plant) => plant,
        };
        let mut keys = Map::from_iter([("kind".to_owned(), json!("plant"))]);
        match plant.simulator() {
            Simulator::Hidden(ensemble) => keys.extend(nlds_io::keys_of(ensemble)?),
            Simulator::Lagged(model) => {
                keys.extend([("lag_model".into(), model.to_keys()?.into())])
            }
        }
        keys.insert("free_run_errors".into(), json!(plant.errors()));
        Ok(keys)
    }

    fn from_json(kind: Option<&str>, text: &[u8]) -> Result<Self, ErrorKind> {
        if kind != Some("plant") {
            return Model::from_json(kind, text).map(Self::Lagged);
        }
        let SavedPlant { lag_model, free_run_errors } = nlds_io::from_keys(text)?;
        let simulator = match lag_model {
            Some(keys) => Simulator::Lagged(Model::from_json(None, keys.get().as_bytes())?.into()),
            None => Simulator::Hidden(nlds_io::from_keys(text)?),
        };
        Ok(Self::Plant(Plant::new(simulator, free_run_errors).map_err(nlds_io::invalid_model)?))
    }
}
