use std::collections::{BTreeMap, HashMap};

macro_rules! records {
    ($($name:ident)*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u64, String, Vec<Option<u32>>);

        impl $name {
            pub fn describe(mut all: Vec<Self>) -> String {
                all.sort();
                let places: HashMap<_, _> = all.iter().cloned().zip(0..).collect();
                format!("{:?}", places.into_iter().collect::<BTreeMap<Self, usize>>())
            }
        }
    )*};
}

records!(A B C);
