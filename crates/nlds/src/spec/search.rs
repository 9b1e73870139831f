//! What the options of a model fix, and what they leave to be chosen.

use super::ModelSpec;
use super::lags::{ForColumn, Lags};
use super::values::Choice;
use crate::error::{Result, require};
use nlds_eval::Search;
use nlds_io::Argument::{self, Name};
use nlds_model::{Columns, Coupling, Design, Link, Preprocessing, Trajectory};
use nlds_statespace::Terms;

impl ModelSpec {
    /// Refuses values that an option cannot have, whatever the data.
    pub(crate) fn check(&self) -> Result<()> {
        fn has_single_auto<T>(values: &[ForColumn<Choice<T>>]) -> bool {
            values.iter().any(|given| given.column.is_some() && matches!(given.value, Choice::Auto))
        }
        let is_single = has_single_auto(&self.link)
            || has_single_auto(&self.lags)
            || has_single_auto(&self.input_lags);
        require(
            !is_single,
            "auto chooses for all columns that have no value of their own; leave out the name",
            &[],
        )?;
        let is_count = |given: &ForColumn<_>| matches!(given.value, Choice::Fixed(Lags::Count(_)));
        let sentence = "give {} a range A..B, such as 0..2, or 1..1 for one lag";
        require(!self.input_lags.iter().any(is_count), sentence, &[Name("input_lags")])?;
        require(
            self.auto || self.horizon.is_none(),
            "{} needs {}",
            &[Name("horizon"), Name("auto")],
        )?;
        let sentence = "{} does not go with {}; leave out one of the two";
        require(
            !(self.trial_intercepts && self.no_intercept),
            sentence,
            &[Name("trial_intercepts"), Name("no_intercept")],
        )?;
        let joint = [
            (self.sensor_noise, "sensor_noise"),
            (self.is_plant(), "free_run"),
            (self.terms.is_some(), "terms"),
        ];
        for (_, name) in joint.into_iter().filter(|option| option.0) {
            let name = if self.hidden.is_some() { "hidden" } else { name };
            self.grouping()
                .map_or(Ok(()), |grouping| require(false, sentence, &[Name(name), grouping]))?;
        }
        Ok(())
    }

    /// The option, if any, that puts the states in several groups.
    pub(crate) fn grouping(&self) -> Option<Argument> {
        let has_links = self.link.iter().any(|given| given.column.is_some());
        let is_coupled = self.coupling.unwrap_or_default() == Coupling::Full;
        (!is_coupled)
            .then_some(Name("coupling"))
            .or(has_links.then(|| Argument::text("link", "NAME=L")))
    }

    /// What is fixed and what is to be chosen, apart from the preprocessing.
    pub(crate) fn search(&self) -> Search {
        let lags = self.settled(for_all(&self.lags), Lags::Count(1));
        let degree = self.settled(self.degree, 1);
        let mut design = Design {
            degree: degree.unwrap_or(1),
            lag_transform: self.lag_transform.unwrap_or_default(),
            intercept: !self.no_intercept,
            coupling: self.coupling.unwrap_or_default(),
            ..Design::default()
        };
        match lags.clone() {
            Some(Lags::Count(count)) => design.lags = count,
            Some(Lags::Set(set)) if set.iter().copied().eq(1..=set.len()) => {
                design.lags = set.len()
            }
            Some(Lags::Set(set)) => design.sets.states = Some(set),
            None => {}
        }
        let input_lags = for_all(&self.input_lags);
        match input_lags.clone().and_then(Choice::fixed).as_ref().map(Lags::each).as_deref() {
            Some(set @ [first, .., last]) if last - first >= set.len() => {
                design.sets.inputs = Some(set.to_vec())
            }
            Some(set @ [first, ..]) => design.input_lags = Some(*first..=first + set.len() - 1),
            _ => {}
        }
        let singles = for_columns(&self.lags).chain(for_columns(&self.input_lags));
        design.sets.columns = singles.map(|(name, lags)| (name, lags.each())).collect();
        let is_direct = self.auto && !self.sensor_noise && !self.is_plant();
        Search {
            link: self.settled(for_all(&self.link), Link::identity()),
            links: for_columns(&self.link).collect(),
            family: self.family,
            design,
            sensor_noise: Some(self.sensor_noise)
                .filter(|_| !is_direct || self.grouping().is_some()),
            auto_lags: lags.is_none(),
            auto_input_lags: input_lags.map_or(self.auto, |lags| lags == Choice::Auto),
            auto_coupling: is_direct && self.coupling.is_none() && self.terms.is_none(),
            auto_seasons: self.season.contains(&Choice::Auto)
                || (self.auto && self.season.is_empty()),
            auto_trend: self.auto && !self.trend,
            auto_difference: self.auto && self.difference.is_empty(),
            auto_degree: degree.is_none(),
            ridge: self
                .ridge
                .map_or((!is_direct || self.lasso.is_some()).then_some(0.0), Choice::fixed),
            lasso: self.lasso.map_or(Some(0.0), Choice::fixed),
            ..Search::default()
        }
    }

    /// The same for recorded `data`, with its preprocessing.
    pub(crate) fn search_on(&self, data: &Trajectory<'_>) -> Result<Search> {
        self.search_among(data.columns(), || data.trial_ids())
    }

    /// The same for data with these recorded `columns` and trials.
    pub(crate) fn search_among(
        &self,
        columns: &Columns,
        trial_ids: impl FnOnce() -> Vec<String>,
    ) -> Result<Search> {
        let mut search = self.search();
        search.preprocessing = self.preprocessing(columns)?;
        search.auto_input_lags &= !columns.inputs().is_empty();
        if self.trial_intercepts {
            search.preprocessing.trials = trial_ids();
            let sentence = "{} needs several trials; name the column of their labels with {}, or give a file for each";
            require(
                search.preprocessing.trials.len() > 1,
                sentence,
                &[Name("trial_intercepts"), Name("trial")],
            )?;
        }
        Ok(search)
    }

    /// What is done to these recorded `columns`, apart from trial intercepts.
    pub(crate) fn preprocessing(&self, columns: &Columns) -> Result<Preprocessing> {
        let places = |names: &[String]| -> Result<Vec<usize>> {
            let places = names.iter().map(|name| Ok(columns.position(name.trim())?));
            Ok(Vec::from_iter(places.collect::<Result<std::collections::BTreeSet<_>>>()?))
        };
        let (log, difference) = (places(&self.log)?, places(&self.difference)?);
        let seasons = self.season.iter().copied().filter_map(Choice::fixed).collect();
        Ok(Preprocessing { log, difference, seasons, trend: self.trend, trials: Vec::new() })
    }

    /// Whether the rows need their steps, or the trials their ids.
    pub(crate) fn needs_steps(&self) -> bool {
        self.auto || self.trend || self.trial_intercepts || !self.season.is_empty()
    }

    /// The value given or else the `default`, unless it is to be chosen.
    fn settled<T>(&self, given: Option<Choice<T>>, default: T) -> Option<T> {
        given.map_or((!self.auto).then_some(default), Choice::fixed)
    }

    pub(crate) fn terms(&self) -> Terms {
        self.terms.map_or(Terms::All, |count| count.fixed().map_or(Terms::Auto, Terms::Count))
    }

    /// Whether it is fitted by its free run.
    pub(crate) fn is_plant(&self) -> bool {
        self.free_run || self.hidden.is_some()
    }

    /// Whether the link, the design or a penalty is to be chosen.
    pub(crate) fn has_auto(&self) -> bool {
        let Search {
            link,
            auto_lags,
            auto_input_lags,
            auto_seasons,
            auto_degree,
            ridge,
            lasso,
            ..
        } = self.search();
        let is_design_open = auto_lags || auto_input_lags || auto_seasons || auto_degree;
        self.auto || is_design_open || link.is_none() || ridge.is_none() || lasso.is_none()
    }
}

/// The last value that was given for all columns.
fn for_all<T: Clone>(values: &[ForColumn<T>]) -> Option<T> {
    values.iter().rfind(|given| given.column.is_none()).map(|given| given.value.clone())
}

/// The values that were given for single columns.
fn for_columns<T: Clone>(values: &[ForColumn<Choice<T>>]) -> impl Iterator<Item = (String, T)> {
    values.iter().filter_map(|given| given.column.clone().zip(given.value.clone().fixed()))
}
