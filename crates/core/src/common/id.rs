//! Positions in a call's lists, each with a type of its own so that none is taken for another.

use std::ops::{Index, IndexMut};

macro_rules! index_by {
    ($id:ident, $list:ty) => {
        impl<T> Index<$id> for $list {
            type Output = T;

            fn index(&self, id: $id) -> &T {
                &self[id.0]
            }
        }

        impl<T> IndexMut<$id> for $list {
            fn index_mut(&mut self, id: $id) -> &mut T {
                &mut self[id.0]
            }
        }
    };
}

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name(pub usize);

        impl $name {
            /// Each item of the list, with its position.
            pub fn each<T>(list: &[T]) -> impl Iterator<Item = (Self, &T)> + Clone {
                list.iter().enumerate().map(|(at, item)| (Self(at), item))
            }
        }

        index_by!($name, [T]);
        index_by!($name, Vec<T>);
    };
}

id!(
    /// A resource of the roster. These sort as the keys do.
    ResourceId
);
id!(
    /// A group of the input.
    GroupId
);
id!(
    /// The resources of one step of a rule.
    SetId
);
