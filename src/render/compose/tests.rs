mod groups;
mod resources;
mod rollout_kinds;
