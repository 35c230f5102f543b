mod cluster;
mod merging;
