//! The run-time data areas, with loading, linking and initialisation.
