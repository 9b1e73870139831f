//! A model file: the keys of a model of any kind, and then how its data is read.

use std::path::Path;

use nlds_model::{Dynamics, Model, ModelError};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::store::damaged;
use crate::{
    Clock, Conventions, Dialect, ErrorKind, FileFormat, Models, Output, ReadOptions, Result,
};

pub(crate) const FORMAT: FileFormat = FileFormat { name: "nlds-model", version: 2 };

/// A lag model, and how the data that it describes is to be read.
pub type ModelFile = Saved<Model>;

/// A model, and how the data that it describes is to be read.
#[derive(Debug, Clone, PartialEq)]
pub struct Saved<M> {
    /// The model.
    pub model: M,
    /// The options that read its data, and the clock that they found.
    pub conventions: Conventions,
}

/// A type of model that a file can hold. Any but a lag model names its `kind` in a key.
pub trait Storable: Dynamics + Send + Sync + Sized {
    /// Its keys in the file.
    fn to_keys(&self) -> Result<Map<String, Value>, ErrorKind>;

    /// From the `text` of an object that has those keys, among others.
    fn from_json(kind: Option<&str>, text: &[u8]) -> Result<Self, ErrorKind>;
}

/// The keys of a struct, for [`Storable::to_keys`].
pub fn keys_of(value: impl Serialize) -> Result<Map<String, Value>, ErrorKind> {
    let keys = serde_json::to_value(value).and_then(Map::deserialize);
    keys.map_err(|cause| ErrorKind::Write(cause.into()))
}

/// A struct from the text of its keys, for [`Storable::from_json`].
pub fn from_keys<'a, T: Deserialize<'a>>(text: &'a [u8]) -> Result<T, ErrorKind> {
    serde_json::from_slice(text).map_err(damaged)
}

/// The failure of a file whose keys do not make a model.
pub fn invalid_model(error: ModelError) -> ErrorKind {
    ErrorKind::Invalid(format!("is not a valid model: {error}"))
}

/// The keys that every kind of model has.
#[derive(Serialize, Deserialize)]
struct CommonKeys {
    #[serde(skip_serializing)]
    kind: Option<String>,
    missing: Vec<String>,
    trial: Option<String>,
    time: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    keep_outliers: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    by: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    dialect: Option<Dialect>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    clock: Option<Clock>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    options: Map<String, Value>,
}

impl<M: Storable> Saved<M> {
    /// Saves the model atomically. Every number reads back to the same bits.
    ///
    /// # Errors
    /// If the path cannot be written, the disk is full, or a link is a custom one.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let text =
            self.to_text().map_err(|error| error.in_file(&path.as_ref().display().to_string()))?;
        Output::save(path, text.as_bytes())
    }

    /// What [`save`](Self::save) writes.
    ///
    /// # Errors
    /// If a link is a custom one.
    pub fn to_text(&self) -> Result<String> {
        Ok(a_row_per_line(&self.to_json()?))
    }

    /// Its line in a file of [`Models`], as the model of the series `id`.
    ///
    /// # Errors
    /// If a link is a custom one.
    pub fn to_line(&self, id: &str) -> Result<String> {
        let keys = [("id".to_owned(), json!(id))].into_iter().chain(self.to_json()?);
        Ok(Value::from_iter(keys).to_string())
    }

    fn to_json(&self) -> Result<Map<String, Value>, ErrorKind> {
        let mut json = keys_of(json!({ "format": FORMAT.name, "version": FORMAT.version }))?;
        json.extend(self.model.to_keys()?);
        let Conventions { missing, trial, time, keep_outliers, by, dialect, clock, options } =
            self.conventions.clone();
        let (time, dialect) =
            (time.into(), Some(dialect).filter(|given| *given != Dialect::default()));
        json.extend(keys_of(CommonKeys {
            kind: None,
            missing,
            trial,
            time,
            keep_outliers,
            by,
            dialect,
            clock,
            options,
        })?);
        Ok(json)
    }

    /// Loads a model.
    ///
    /// # Errors
    /// As [`Models::load`], and if the file has a model for each series.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Models::load(&path)?.into_one().map_err(|problem| problem.of(path.as_ref()))
    }

    pub(crate) fn from_json(text: &[u8]) -> Result<Self, ErrorKind> {
        let CommonKeys { kind, missing, trial, time, keep_outliers, by, dialect, clock, options } =
            from_keys(text)?;
        let (time, dialect) = (time.into(), dialect.unwrap_or_default());
        let conventions =
            Conventions { missing, trial, time, keep_outliers, by, dialect, clock, options };
        Ok(Self { model: M::from_json(kind.as_deref(), text)?, conventions })
    }

    /// The options that read data for this model.
    pub fn read_options(&self) -> ReadOptions {
        let (columns, preprocessing) =
            (self.model.columns().recorded(), self.model.columns().preprocessing());
        ReadOptions {
            // The first model of several reads for them all.
            keep_steps: self.conventions.by.is_some()
                || preprocessing.needs_steps()
                || !preprocessing.trials.is_empty(),
            states: Some(columns.states().to_vec()),
            inputs: columns.inputs().to_vec(),
            conventions: self.conventions.clone(),
            longest_lag: self.model.longest_lag(),
            bridges_gaps: self.model.lag_model().is_none() || self.model.filtered().is_some(),
            ..ReadOptions::default()
        }
    }
}

impl<M> From<M> for Saved<M> {
    fn from(model: M) -> Self {
        Self { model, conventions: Conventions::default() }
    }
}

/// An object with a line for each key, and for each row, term or group.
fn a_row_per_line(object: &Map<String, Value>) -> String {
    let field = |(key, value): (&String, &Value)| match value.as_array() {
        Some(rows) if rows.first().is_some_and(|row| row.is_array() || row.is_object()) => {
            let rows: Vec<_> = rows.iter().map(|row| format!("    {row}")).collect();
            format!("  \"{key}\": [\n{}\n  ]", rows.join(",\n"))
        }
        _ => format!("  \"{key}\": {value}"),
    };
    let fields: Vec<_> = object.iter().map(field).collect();
    format!("{{\n{}\n}}\n", fields.join(",\n"))
}
