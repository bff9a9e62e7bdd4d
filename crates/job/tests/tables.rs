//! Tables as people save them, damaged ones, and tables that runs write.

use cluster::Cluster;
use triskele_job::random::Stream;
use triskele_job::table::Numbers;
use triskele_job::{Result, Table, inert_text, read_whole_lines};

fn parse(text: &str) -> Result<Numbers> {
    Numbers::parse("t.txt".as_ref(), text)
}

fn pick<T: Copy>(random: &mut Stream, choices: &[T]) -> T {
    choices[(random.uniform() * choices.len() as f64) as usize]
}

/// A whole number, or one of any size.
fn number(random: &mut Stream) -> f64 {
    let x = (random.uniform() - 0.5) * 10_f64.powf(pick(random, &[3.0, 600.0]) * (random.uniform() - 0.5));
    pick(random, &[x, x, x.round()])
}

#[test]
fn every_way_of_saving_gives_the_same_table() {
    for text in [
        "# k P\n0.5 1000\n-2 3",
        "Run 7 of the survey\r\n\r\nK,P\r\n0.5,1.0D+03\r\n\r\n-2, 3,\r\n,\r\n",
        "\"k\";\"p\"\n# two words\n0,5;1e3\n−2;3 # last\n",
        "% k\tP\r  .5\t1000.\r! a remark\r-2\t+3\r",
        "k p\n0.5 0.1+004\n-2 30.-001\n",
        "source,k,p,note\nCAMB,0.5,1000,\nCLASS,-2,3,\"#2, or 3\"\n",
        "k\tnote\tp\n0.5\tfirst, or 2nd\t1000\n-2\t\t3\n",
        "# k p name\n0.5 1000 Vega\n-2 3 \"α Cen\"\n",
        "k,p\nh/Mpc,(Mpc/h)³\n0.5,1000\n-2,3\n",
        ",k,p\n0,0.5,1000\n1,-2,3\n",
    ] {
        let table = parse(text).unwrap();
        assert_eq!(
            (table.values, table.names),
            (vec![0.5, 1000.0, -2.0, 3.0], vec!["k".into(), "p".into()]),
            "{text:?}"
        );
    }
}

#[test]
fn damage_is_refused_with_its_line() {
    for (text, expected) in [
        ("1 2\n3\n", "t.txt:2"),
        ("x y\n1 2x\n3 4\n", "t.txt:2"),
        ("n/a,2\n3,4\n", "t.txt:1"),
        ("1,2\n#N/A,4\n", "t.txt:2"),
        ("x,y\n#N/A,2\n3,4\n", "t.txt:2"),
        ("x y\n#N/A #N/A\n3 4\n", "t.txt:2"),
        ("x\n#DIV/0!\n3\n", "t.txt:2"),
        ("x,y,z\n1,n/a,2\n3,n/a,4\n", "t.txt:2"),
        ("x,y,z\n1,,2\n3,,4\n", "t.txt:2"),
        ("x,y\n1,\n3,\n", "t.txt:2"),
        ("1 2 Vega\n", "t.txt:1"),
        ("1,,2\n", "t.txt:1"),
        ("1 2\n\n3 nan\n", "t.txt:3"),
        ("1,5 2,5\n", "t.txt:1"),
        ("x y\n1,5 2,5\n", "t.txt:2"),
        ("# nothing\n", "no row"),
    ] {
        let error = parse(text).unwrap_err().to_string();
        assert!(error.contains(expected), "{text:?}: {error}");
    }
}

#[test]
fn a_random_table_in_a_random_style_has_its_bits_and_its_lines_on_any_ranks() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("таблица 1.csv");
    for seed in 0..300 {
        let random = &mut Stream::new(seed, 0);
        let (width, count) = (pick(random, &[2, 3, 7]), pick(random, &[1, 2, 30, 1500]));
        let (end, separator, letter) = (
            pick(random, &["\n", "\r\n", "\r"]),
            pick(random, &[" ", "\t", ",", ", ", ";"]),
            pick(random, &["e", "E", "D"]),
        );
        let note = pick(random, &[None, Some("\"é, or ü\"")]);
        let names: Vec<String> = (0..width).map(|n| format!("column{n}")).collect();
        let header: Vec<String> =
            names.iter().map(|name| name.to_uppercase()).chain(note.map(|_| "note".into())).collect();
        let mut lines =
            vec![pick(random, &["\u{feff}# ∂", "The results of a run", ""]).to_string(), header.join(separator)];
        let values: Vec<f64> = (0..width * count).map(|_| number(random)).collect();
        for row in values.chunks(width) {
            lines.extend(pick(random, &[None, None, Some(""), Some("# 1 2")]).map(String::from));
            let cell = |x: &f64| {
                if x.fract() == 0.0 && x.abs() < 1e9 { x.to_string() } else { format!("{x:e}").replace('e', letter) }
            };
            lines.push(row.iter().map(cell).chain(note.map(String::from)).collect::<Vec<_>>().join(separator));
        }
        let ranks = pick(random, &[1, 2, 5]);
        let shares = |lines: &[String], last: &str| {
            std::fs::write(&path, lines.join(end) + last).unwrap();
            Cluster::threads(ranks, |cluster| Numbers::read_share(&path, cluster))
        };
        let tables: Vec<Numbers> = shares(&lines, pick(random, &["", end])).into_iter().map(Result::unwrap).collect();
        assert!(tables.iter().all(|table| table.names == names), "seed {seed}");
        assert_eq!(tables.iter().flat_map(|table| table.values.clone()).collect::<Vec<_>>(), values, "seed {seed}");
        assert_eq!(Numbers::read(&path).unwrap().values, values);

        lines.push([pick(random, &["#N/A", "1e999", "1.2.3"])].repeat(width).join(separator));
        let place = format!("1.csv:{}\n", lines.len());
        assert!(
            shares(&lines, end)
                .iter()
                .all(|share| share.as_ref().is_err_and(|error| error.to_string().contains(&place))),
            "seed {seed}"
        );
    }
}

#[test]
fn a_written_table_has_every_bit_in_its_whole_lines_wherever_it_is_cut() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.csv");
    for seed in 0..100 {
        let (random, mut table) = (&mut Stream::new(seed, 1), Table::create(&path, &["x", "name", "y"]).unwrap());
        let rows: Vec<[f64; 2]> = (0..20).map(|_| [number(random), number(random)]).collect();
        for [x, y] in &rows {
            table.row((x, inert_text(pick(random, &["=1+2", "π⁺, \"light\"", "-3"])), y)).unwrap();
        }
        table.flush().unwrap();
        let bytes = std::fs::read(&path).unwrap();
        let kept = &bytes[..bytes.len() - (0.5 * random.uniform() * bytes.len() as f64) as usize];
        std::fs::write(&path, kept).unwrap();
        let whole = kept.iter().filter(|&&byte| byte == b'\n').count() - 1;
        assert_eq!(
            parse(&read_whole_lines(&path).unwrap()).unwrap().values,
            rows[..whole].as_flattened(),
            "seed {seed}"
        );
    }
}
