use super::{
    Direction::{Request, Response},
    Waiting::{Nobody, OtherConnections, ThisConnection},
    *,
};

/// The second in which a message is given up, if its connection moves these bytes over and over.
fn patience(direction: Direction, waiting: Waiting, traffic: &[usize]) -> u32 {
    let mut delay = Delay::default();
    for bytes in traffic.iter().cycle() {
        delay = delay.after_a_second(*bytes);
        if delay.is_too_long(direction, waiting) {
            break;
        }
    }
    delay.total
}

#[test]
fn a_stall_that_keeps_others_waiting_is_ended_in_seconds() {
    assert_eq!(patience(Request, OtherConnections, &[0]), 2);
    assert_eq!(patience(Response, OtherConnections, &[0]), 2);
    assert_eq!(patience(Request, ThisConnection, &[0]), 5);
}

#[test]
fn a_trickle_is_a_stall() {
    assert_eq!(patience(Request, OtherConnections, &[1_000]), 2);
}

#[test]
fn a_stall_whose_end_would_help_nobody_gets_a_whole_reconcile() {
    assert_eq!(patience(Request, Nobody, &[0]), 120);
    assert_eq!(patience(Response, Nobody, &[0]), 120);
    assert_eq!(patience(Response, ThisConnection, &[0]), 120);
}

#[test]
fn a_connection_that_moves_gets_longer_but_not_for_ever() {
    assert_eq!(patience(Response, OtherConnections, &[0, MOVING_BYTES]), 30);
    assert_eq!(patience(Request, ThisConnection, &[0, 0, 0, 0, MOVING_BYTES]), 120);
}
