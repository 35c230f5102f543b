use futures_util::FutureExt;

use super::*;

fn callers<const N: usize>() -> [Caller; N] {
    let pools = Arc::<Pools>::default();
    std::array::from_fn(|_| Caller::new(Arc::clone(&pools)))
}

/// A call that has joined the queue for the one full turn.
fn queued(caller: &Caller) -> impl Future<Output = Share> + Unpin {
    let mut turn = Box::pin(caller.turn(Pool::FullTurns));
    assert!((&mut turn).now_or_never().is_none());
    turn
}

fn take_the_turn(caller: &Caller) -> Share {
    caller.turn(Pool::FullTurns).now_or_never().unwrap()
}

#[test]
fn a_small_message_finds_room_when_larger_ones_have_taken_all_they_can() {
    let [caller] = callers();
    let share = |bytes| caller.try_share(Pool::RequestBytes, bytes);
    let large: Vec<Share> = std::iter::from_fn(|| share(MIB / 4)).collect();
    assert!(large.len() * MIB / 4 <= Pool::RequestBytes.size() + RESERVE_BYTES);
    assert!(!share(MIB / 8).unwrap().can_block);
}

#[test]
fn a_message_that_is_larger_than_its_pool_takes_all_of_it() {
    let [caller] = callers();
    let _all = caller.try_share(Pool::ResponseBytes, 1_000 * MIB).unwrap();
    assert!(caller.try_share(Pool::ResponseBytes, 2 * MIB).is_none());
}

#[test]
fn connections_take_turns() {
    let [busy, other] = callers();
    let running = take_the_turn(&busy);
    let (first, mut second, late) = (queued(&busy), queued(&busy), queued(&other));
    drop(running);
    drop(first.now_or_never().unwrap());
    assert!((&mut second).now_or_never().is_none());
    drop(late.now_or_never().unwrap());
    assert!(second.now_or_never().is_some());
}

#[test]
fn a_call_counts_as_waiting_until_it_is_cancelled() {
    let [one, other] = callers();
    let _running = take_the_turn(&one);
    let call = queued(&one);
    assert_eq!(one.who_waits(), Waiting::ThisConnection);
    assert_eq!(other.who_waits(), Waiting::OtherConnections);
    drop(call);
    assert_eq!([one.who_waits(), other.who_waits()], [Waiting::Nobody; 2]);
}

#[test]
fn a_full_queue_refuses_only_the_connections_that_fill_it() {
    let [one, two, newcomer] = callers();
    let _running = take_the_turn(&one);
    let streams = crate::server::MAX_STREAMS as usize;
    let mut calls: Vec<_> = (0..streams).map(|_| queued(&one)).collect();
    assert!(one.may_queue());
    calls.extend((streams..MAX_WAITING).map(|_| queued(&two)));
    assert_eq!([&one, &two, &newcomer].map(Caller::may_queue), [false, false, true]);
}
