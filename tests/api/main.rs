//! The public API of the released libraries, as a program that uses all of it. It only has to compile.
//!
//! A line here never changes and never goes: if one stops compiling, so does somebody's program. Each release adds
//! its new items.

#![cfg(test)]

/// Stands for any value of a type.
fn any<T>() -> T {
    unreachable!("nothing here is run")
}

/// Functions take these types, and give that one.
macro_rules! calls {
    ($($($function:ident)::+($($argument:ty),*) $(-> $result:ty)?;)*) => {$(
        let _result $(: $result)? = $($function)::+($(crate::any::<$argument>()),*);
    )*};
}

/// The same, where only the traits of the result are promised.
macro_rules! opaque {
    ($($function:ident)::+($($argument:ty),*) -> impl $($bounds:tt)*) => {{
        #[allow(clippy::needless_lifetimes, reason = "only some bounds name it")]
        fn is<'a>(_: &'a (), _: impl $($bounds)*) {}
        is(&(), $($function)::+($(crate::any::<$argument>()),*));
    }};
}

/// A struct has these public fields, and may have more.
macro_rules! fields {
    ($type:ty { $($field:tt: $field_type:ty),* $(,)? }) => {
        $(let _: $field_type = crate::any::<$type>().$field;)*
    };
}

/// A struct has these fields and no others, so a program can build it and take it apart.
macro_rules! exactly {
    ($($type:ident)::+ { $($field:tt: $field_type:ty),* $(,)? }) => {
        let $($type)::+ { $($field: _),* } = $($type)::+ { $($field: crate::any::<$field_type>()),* };
    };
}

/// An enum has these variants, and may have more.
macro_rules! variants {
    ($type:ty { $($variant:ident $({ $($field:tt: $field_type:ty),* })?),* $(,)? }) => {{
        type Enum = $type;
        $(let _ = Enum::$variant $({ $($field: crate::any::<$field_type>()),* })?;)*
    }};
}

/// An enum has these variants and no others, so a program can match it without a wildcard.
macro_rules! only {
    ($type:ty { $($variant:ident $({ $($field:tt: $field_type:ty),* })?),* $(,)? }) => {{
        variants!($type { $($variant $({ $($field: $field_type),* })?),* });
        type Enum = $type;
        match crate::any::<Enum>() {
            $(Enum::$variant $({ $($field: _),* })? => {})*
        }
    }};
}

/// Types have these traits.
macro_rules! traits {
    ([$($type:ty),* $(,)?]: $($bounds:tt)*) => {{
        fn has<T: $($bounds)*>() {}
        $(has::<$type>();)*
    }};
}

mod flame;
mod model;
mod record;
mod symbols;

#[test]
fn a_program_written_against_the_first_release_still_compiles() {
    std::hint::black_box([model::api as fn(), symbols::api, record::api, flame::api]);
}
