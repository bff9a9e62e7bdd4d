//! Collectives and failures, on ranks that are threads.

use triskele_cluster::{Channel, Cluster, Rank};

#[test]
fn collectives_reach_every_rank_in_order() {
    for size in 1..=7 {
        Cluster::threads(size, |cluster| {
            let own = cluster.rank().0;
            assert_eq!(cluster.gather(own.to_string()), (0..size).map(|n| n.to_string()).collect::<Vec<_>>());
            assert_eq!(cluster.gather_lists(&vec![own; own]), (0..size).map(|n| vec![n; n]).collect::<Vec<_>>());
            assert_eq!(cluster.sum([1.0, own as f64]), [size as f64, (size * (size - 1) / 2) as f64]);
            assert_eq!(cluster.decided_by_root(|| own + 5), 5);
            let arrived = cluster.all_to_all((0..size).map(|to| vec![own, to]).collect());
            assert_eq!(arrived, (0..size).map(|from| vec![from, own]).collect::<Vec<_>>());
        });
    }
}

#[test]
fn shares_are_the_pieces_that_a_rank_owns() {
    Cluster::threads(5, |cluster| {
        for count in 0..12 {
            let owned = (0..count).filter(|&index| cluster.owner(index, count) == cluster.rank());
            assert!(cluster.share(cluster.rank(), count).eq(owned));
        }
    });
}

#[test]
fn one_failure_ends_all_ranks_with_its_error() {
    for (failing, others_wait) in [(0, true), (2, true), (0, false), (3, false)] {
        let results = Cluster::threads(4, |cluster| {
            cluster.jointly(|| match cluster.rank() {
                Rank(rank) if rank == failing => Err(format!("rank {rank} is out of room")),
                _ if others_wait => Ok(cluster.receive::<u8>(Rank(failing), Channel(0))),
                _ => Ok(vec![]),
            })
        });
        assert_eq!(results, vec![Err(format!("rank {failing} is out of room")); 4]);
    }
    let results = Cluster::threads(3, |cluster| cluster.jointly(|| Ok::<_, ()>(cluster.sum([1.0]))));
    assert_eq!(results, [Ok([3.0]); 3]);
}
