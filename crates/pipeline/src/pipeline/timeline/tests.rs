use super::*;

fn length(wait: Option<Wait>) -> Option<(u64, State)> {
    wait.map(|wait| (wait.end - wait.start, wait.state))
}

#[test]
fn a_tick_stands_for_the_running_time_since_the_last_one() {
    let mut timeline = Timeline::default();
    assert_eq!(timeline.tick(100, None), None);
    timeline.leave(Switch::Preempted, 130);
    assert_eq!(length(timeline.arrive(1000, None, 0)), Some((870, State::Preempted)));
    assert_eq!(timeline.tick(1020, None), Some(50));
}

#[test]
fn a_long_wait_comes_in_pieces_that_add_up() {
    let mut timeline = Timeline::default();
    timeline.leave(Switch::Blocked, 0);
    assert_eq!(length(timeline.piece(SECOND / 2, false)), None);
    assert_eq!(length(timeline.piece(SECOND, false)), Some((SECOND, State::Blocked)));
    let last = timeline.arrive(SECOND + 7, None, 0);
    assert_eq!((length(last), last.unwrap().earlier), (Some((7, State::Blocked)), SECOND));
}

#[test]
fn a_wait_whose_end_was_lost_is_not_stretched() {
    let mut timeline = Timeline::default();
    timeline.leave(Switch::Blocked, 0);
    timeline.leave(Switch::Blocked, SECOND / 2);
    assert_eq!(length(timeline.arrive(SECOND / 2 + 5, None, 0)), Some((5, State::Blocked)));
}

#[test]
fn a_wake_up_ends_the_blocked_time() {
    let mut timeline = Timeline::default();
    timeline.leave(Switch::Blocked, 10);
    assert_eq!(length(timeline.wake(30, 0)), Some((20, State::Blocked)));
    assert_eq!(length(timeline.wake(35, 0)), None);
    let queued = timeline.arrive(100, None, 0).unwrap();
    assert!(queued.is_after_wake_up && length(Some(queued)) == Some((70, State::Preempted)));
}

#[test]
fn brief_waits_come_off_the_running_time_even_of_later_ticks() {
    let mut timeline = Timeline::default();
    timeline.arrive(0, None, 0);
    assert_eq!(timeline.tick(90, None), Some(90));
    let waits = timeline.waited_briefly(BriefWaits { were_preempted: false, count: 5, waited: 40, queued: 15 }, 100);
    assert_eq!(waits.map(length), [Some((25, State::Blocked)), Some((15, State::Preempted))]);
    assert_eq!([timeline.tick(110, None), timeline.tick(200, None)], [Some(1), Some(69)]);
}

#[test]
fn a_wait_that_is_told_twice_counts_once() {
    let mut timeline = Timeline::default();
    timeline.leave(Switch::Blocked, 10);
    assert_eq!(length(timeline.piece(SECOND, true)), Some((SECOND - 10, State::Blocked)));
    timeline.leave(Switch::Blocked, 10);
    assert_eq!(length(timeline.arrive(SECOND + 5, None, 0)), Some((5, State::Blocked)));
}

#[test]
fn an_arrival_that_is_not_reported_loses_no_time() {
    let mut timeline = Timeline::default();
    timeline.arrive(0, None, 0);
    timeline.leave(Switch::Preempted, 30);
    assert_eq!(length(timeline.arrive_unseen(1000, 100)), Some((900, State::Preempted)));
    assert_eq!(timeline.tick(1000, None), Some(100));
    assert_eq!(length(timeline.arrive(940, None, 0)), None, "it is told after all");
    assert_eq!(timeline.tick(1100, None), Some(100));
}

#[test]
fn rivals_that_share_every_wait_are_named_by_their_shares() {
    let [one, other] = [1, 2].map(|pid| Occupant::Process { pid, name: [0; 16] });
    let mut rivals = Rivals::default();
    let named: Vec<_> = (0..100).filter_map(|_| rivals.choose(&[(one, 30), (other, 70)], 1000)).collect();
    assert_eq!((named[0], named.iter().filter(|&&it| it == one).count()), (other, 30));
}
