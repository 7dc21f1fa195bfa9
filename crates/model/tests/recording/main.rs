//! The recording format and merging, on seeded random profiles.

#![cfg(test)]

mod allowance;
mod damage;
mod profiles;
mod properties;
mod scripts;
