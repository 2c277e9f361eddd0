//! Ten projects from PyPI as they are, each in an environment of its own.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Instant;

use super::projects::{Installed, PROJECTS};
use super::{SM, geometric_mean, heading, median_of_three, time};

fn plain_pytest(installed: &Installed) -> f64 {
    median_of_three(|| time(&mut installed.suite())).seconds
}

/// The seconds that a first map of `path` takes in all, and before its first mutant. Those run on one core.
fn first_map(installed: &Installed, path: &str, rubric: u32) -> [f64; 2] {
    let _ = std::fs::remove_dir_all(installed.project.root.join(".sm"));
    let mut command = installed.command(&*SM);
    command.args(["map", path, "-v", "--rubric", &rubric.to_string()]);
    let (started, mut serial) = (Instant::now(), 0.0);
    let mut sm = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    for line in BufReader::new(sm.stderr.take().unwrap()).lines() {
        if line.unwrap().contains(" to try, ") {
            serial = started.elapsed().as_secs_f64();
        }
    }
    assert!(sm.wait().unwrap().success(), "{command:?} failed");
    [started.elapsed().as_secs_f64(), serial]
}

/// Prints the `row` of each project and its module, and gives the geometric means of the rows' ratios.
fn table<const N: usize>(titles: &str, row: impl Fn(&Installed, &str) -> (String, [f64; N])) -> [f64; N] {
    heading(&format!("Project | {titles}"));
    let ratios = Vec::from_iter(PROJECTS.corpus.iter().map(|one| {
        let (cells, ratios) = row(&one.install(), &one.module);
        println!("| {} | {cells} |", one.package.replace("==", " "));
        ratios
    }));
    std::array::from_fn(|column| geometric_mean(&Vec::from_iter(ratios.iter().map(|row| row[column]))))
}

pub fn run() {
    let [cost, serial] = table("Plain pytest | First map | In plain runs | Serial", |installed, module| {
        let (plain, [map, serial]) = (plain_pytest(installed), first_map(installed, module, 3));
        let (cost, serial) = (map / plain, serial / map);
        (format!("{plain:.1} s | {map:.1} s | {cost:.1} | {:.0}%", 100.0 * serial), [cost, serial])
    });
    println!("| geometric mean | | | {cost:.1} | {:.0}% |", 100.0 * serial);
}

pub fn rubrics() {
    let growth = table("Rubric 2 | Rubric 3, against 2 | Rubric 4, against 3", |installed, module| {
        // This writes the bytecode that users have.
        plain_pytest(installed);
        let [two, three, four] = [2, 3, 4].map(|rubric| first_map(installed, module, rubric)[0]);
        (format!("{two:.1} s | {:.1} | {:.1}", three / two, four / three), [three / two, four / three])
    });
    println!("| geometric mean | | {:.1} | {:.1} |", growth[0], growth[1]);
}

pub fn install_marshmallow() -> Installed {
    PROJECTS.corpus.iter().find(|one| one.package.starts_with("marshmallow")).unwrap().install()
}

pub fn all_of_marshmallow() {
    heading("Plain pytest | First map | In plain runs | Serial");
    let installed = install_marshmallow();
    let (plain, [map, serial]) = (plain_pytest(&installed), first_map(&installed, "src", 3));
    println!("| {plain:.1} s | {map:.1} s | {:.1} | {:.0}% |", map / plain, 100.0 * serial / map);
}
