//! The choice of back end, the state of each context, and the route that each operation takes.

pub mod alloc;
pub mod blocks;
pub mod checking;
pub mod context;
pub mod copy;
mod handles;
pub mod images;
mod landing;
mod lists;
mod mirror;
mod pageable;
pub mod permute;
mod pipeline;
pub mod plans;
pub mod pools;
pub mod process;
mod queue;
pub mod registry;
mod rings;
mod routes;
pub mod select;
mod shortcut;
mod slabs;
pub mod streams;
pub mod tensors;
pub mod texture;
pub mod views;
