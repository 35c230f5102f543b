mod groups;
mod requests;
mod resources;
mod rollout_kinds;
