//! Situations that have broken other codes. Those of lists, massless species and cubature are tested with those.

use super::{Bench, GRAD, read, ring, text};

const SAMPLE: &str =
    "correction = { shear = 'grad', bulk = 'grad' }\nsample.seed = 3\nsample.decays = false\nsurface.file = ";

/// The rows of each event of an OSCAR2013 file, which must be numbered in order and have the rows that they announce.
fn events(text: &str) -> Vec<Vec<&str>> {
    let (mut lines, mut events) = (text.lines().skip(3), vec![]);
    while let Some(head) = lines.next() {
        let count = head.strip_prefix(&format!("# event {} out ", events.len())).unwrap().parse().unwrap();
        let rows = lines.by_ref().take(count).collect();
        assert!(lines.next().unwrap().starts_with(&format!("# event {} end", events.len())));
        events.push(rows);
    }
    events
}

#[test]
fn a_species_that_the_list_lacks_is_refused() {
    let bench = Bench::new();
    bench.write("surface", text(&ring(0.1, 0.0), 0..34));
    bench.refuses(&format!("{}'surface'", GRAD.replace("2212", "443")), "no particle with the code 443");
    bench.refuses(&format!("{GRAD}'surface'\nflow.pdg = [310]"), "no particle with the code 310");
}

#[test]
fn an_empty_surface_is_refused() {
    let (bench, mut cold) = (Bench::new(), ring(0.1, 0.0));
    cold.iter_mut().for_each(|row| row[13] = 0.0);
    for contents in [String::new(), "# no cells\n\n".into(), text(&cold, 0..34)] {
        bench.write("surface", contents).refuses(&format!("{GRAD}'surface'"), "the surface is empty");
    }
    bench.refuses(&format!("{GRAD}'event-*'"), "no file matches");
}

#[test]
fn empty_events_are_written_and_oversampled_ones_stay_apart() {
    let bench = Bench::new();
    bench.write("surface", text(&ring(0.1, 0.0), 0..34));
    let run = |count: usize| {
        bench.run(&format!("{SAMPLE}'surface'\nsample.events = {count}\nsample.rapidity = [0, 0.03]")).unwrap()
    };
    let (summary, fewer) = (run(200), read(&run(7), "particles.oscar"));
    let file = read(&summary, "particles.oscar");
    let (events, counts) = (events(&file), &summary["sample"]);
    assert!(events.len() == 200 && file.starts_with(&fewer) && counts["particles"] == events.concat().len());
    let empty = events.iter().filter(|rows| rows.is_empty()).count();
    assert!((20..180).contains(&empty) && counts["empty_events"] == empty, "{counts}");
}

#[test]
fn a_second_surface_is_not_touched_by_the_first_and_has_its_own_random_numbers() {
    let (bench, mut hotter) = (Bench::new(), ring(0.2, 0.0));
    hotter.iter_mut().for_each(|row| row[13] *= 1.03);
    bench.write("a0", text(&ring(0.1, 0.0), 0..34)).write("a1", text(&hotter, 0..34)).write("a2", text(&hotter, 0..34));
    let (all, alone) =
        (bench.run(&format!("{GRAD}'a?'\nsample.events = 1")).unwrap(), bench.run(&format!("{GRAD}'a1'")).unwrap());
    let pions = |summary, surface: &str| {
        read(summary, "yields.csv").lines().find_map(|line| line.strip_prefix(surface).map(String::from))
    };
    assert_eq!(pions(&all, "1,grad,clipped,211").unwrap(), pions(&alone, "0,grad,clipped,211").unwrap());
    assert_ne!(read(&all, "particles-0001.oscar"), read(&all, "particles-0002.oscar"));
}

#[test]
fn cells_without_a_temperature_and_a_repeated_surface_are_counted_and_change_nothing() {
    let (bench, rows) = (Bench::new(), ring(0.1, 0.0));
    let cold = [0.0, -0.3, 0.04]
        .map(|temperature| std::array::from_fn(|k| if k == 13 { temperature } else { 7.0 * rows[0][k] }));
    bench
        .write("clean", text(&rows, 0..34))
        .write("cold", text(&[&cold[..], &rows].concat(), 0..34))
        .write("twice", text(&rows.repeat(2), 0..34));
    let [clean, cold, twice] = ["clean", "cold", "twice"].map(|name| bench.run(&format!("{GRAD}'{name}'")).unwrap());
    assert!(cold["surface"]["cold_cells"] == 3 && twice["surface"]["repeated_cells"] == 12);
    assert!(cold["spectra"] == clean["spectra"] && twice["spectra"] == clean["spectra"]);
}

#[test]
fn a_surface_that_is_cut_off_is_refused_at_the_place() {
    let (bench, rows) = (Bench::new(), ring(0.1, 0.0));
    let (whole, settings) = (text(&rows, 0..29), format!("{GRAD}'surface'\nsurface.format = 'music'"));
    for lost in [200, 8, 3] {
        bench.write("surface", &whole[..whole.len() - lost]).refuses(&settings, "surface:12");
    }
    bench.write("surface", whole.trim_end()).run(&settings).unwrap();
    let binary: Vec<u8> = rows.as_flattened().iter().flat_map(|&x| (x as f32).to_le_bytes()).collect();
    bench.write("surface", &binary[..1000]).refuses(&settings, "cut off in cell 8");
    bench
        .write("freezeout.dat.unfinished", whole)
        .refuses(&format!("{GRAD}'freezeout.dat.unfinished'"), "not finished");
}
