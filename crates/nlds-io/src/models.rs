//! What a model file may hold: one model, or a model for each series.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::path::Path;

use rayon::prelude::*;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::saved::FORMAT;
use crate::series::key;
use crate::store::damaged;
use crate::{Conventions, ErrorKind, FileFormat, Output, Result, Saved, Storable};

/// The models of a file, by the series that they describe.
#[derive(Debug, Clone, PartialEq)]
pub struct Models<M> {
    /// Never empty.
    files: Vec<Saved<M>>,
    /// The place of each id's model. Empty if one model serves every series.
    places: HashMap<u64, usize>,
}

impl<M: Storable> Models<M> {
    /// Saves a model for each id in one file, a line each. Every line is a whole model file.
    ///
    /// # Errors
    /// As [`Saved::save`].
    pub fn save(path: impl AsRef<Path>, models: &[(&str, Saved<M>)]) -> Result<()> {
        let lines: Result<Vec<_>> = models.par_iter().map(|(id, file)| file.to_line(id)).collect();
        let lines = lines.map_err(|error| error.in_file(&path.as_ref().display().to_string()))?;
        Output::save(path, Self::join_lines(&lines).as_bytes())
    }

    /// The text of a file, from the [line](Saved::to_line) of each series.
    pub fn join_lines(lines: &[impl Borrow<str>]) -> String {
        let (FileFormat { name, version }, lines) = (FORMAT, lines.join(",\n"));
        format!("{{\"format\":\"{name}\",\"version\":{version},\"series\":[\n{lines}\n]}}\n")
    }

    /// The models in the `text` of a file of this version or an earlier one.
    ///
    /// # Errors
    /// As [`load`](Self::load).
    pub fn parse(text: &[u8]) -> Result<Self> {
        Ok(Self::from_json(text)?)
    }

    /// Loads what [`Self::save`] or [`Saved::save`] saved.
    ///
    /// # Errors
    /// If the file is unreadable, damaged, inconsistent, not a model, or of a newer version.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let models = FORMAT.read(path.as_ref()).and_then(|text| Self::from_json(&text));
        models.map_err(|problem| problem.of(path.as_ref()))
    }

    fn from_json(text: &[u8]) -> Result<Self, ErrorKind> {
        #[derive(Deserialize)]
        struct Outline<'a> {
            #[serde(borrow)]
            series: Option<Vec<&'a RawValue>>,
        }
        #[derive(Deserialize)]
        struct Label {
            id: String,
        }
        let Outline { series: Some(series) } = serde_json::from_slice(text).map_err(damaged)?
        else {
            return Saved::from_json(text).map(Self::from);
        };
        let parse = |line: &&RawValue| {
            let Label { id } = serde_json::from_str(line.get()).map_err(damaged)?;
            Ok((key(Some(&id)), Saved::from_json(line.get().as_bytes())?))
        };
        let parsed: Vec<Result<_, ErrorKind>> = series.par_iter().map(parse).collect();
        let (keys, files): (Vec<_>, Vec<Saved<M>>) =
            parsed.into_iter().collect::<Result<_, _>>()?;
        let places: HashMap<_, _> = keys.into_iter().zip(0..).collect();
        let are_alike = files.windows(2).all(|pair| {
            let reading = |file: &Saved<M>| {
                let conventions =
                    Conventions { options: Default::default(), ..file.conventions.clone() };
                (file.model.columns().recorded(), conventions)
            };
            reading(&pair[0]) == reading(&pair[1])
        });
        if files.is_empty() || places.len() < files.len() || !are_alike {
            let cause = "it must list series with distinct ids, whose data is read alike";
            return Err(ErrorKind::Damaged(cause.to_owned()));
        }
        Ok(Self { files, places })
    }

    /// Whether each series has a model of its own.
    pub fn is_by_series(&self) -> bool {
        !self.places.is_empty()
    }

    /// The first model. All have its columns and its conventions.
    pub fn first(&self) -> &Saved<M> {
        &self.files[0]
    }

    /// The model for the series with this id, however its case or its number is written.
    pub fn of(&self, id: Option<&str>) -> Option<&Saved<M>> {
        let place = if self.is_by_series() { *self.places.get(&key(id))? } else { 0 };
        self.files.get(place)
    }

    pub(crate) fn into_one(mut self) -> Result<Saved<M>, ErrorKind> {
        if self.is_by_series() { Err(ErrorKind::SeveralModels) } else { Ok(self.files.remove(0)) }
    }
}

impl<M> From<Saved<M>> for Models<M> {
    fn from(file: Saved<M>) -> Self {
        Self { files: vec![file], places: HashMap::new() }
    }
}
