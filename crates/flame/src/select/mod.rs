//! Chooses samples and simplifies their stacks.
