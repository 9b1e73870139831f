//! Dense linear algebra for the nlds estimators.
