//! Ten projects from PyPI as they are, each in an environment of its own.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Instant;

use sm_tests::{Project, Ran, tools};

use super::python::download;
use super::{SM, geometric_mean, heading, median_of_three, time};

struct Sample {
    package: &'static str,
    module: &'static str,
    /// The other packages that its tests need.
    needs: &'static str,
    /// The arguments that choose its tests. With none, that is the whole suite.
    tests: &'static str,
}

const fn sample(package: &'static str, module: &'static str, needs: &'static str) -> Sample {
    Sample { package, module, needs, tests: "" }
}

const MARSHMALLOW: Sample = sample("marshmallow==4.4.0", "src/marshmallow/validate.py", "simplejson tzdata");

const SAMPLES: [Sample; 10] = [
    Sample {
        // That test fails with a later Werkzeug.
        tests: "--deselect tests/test_reqctx.py::test_bad_environ_raises_bad_request",
        ..sample("flask==3.1.3", "src/flask/config.py", "asgiref python-dotenv pytest<9")
    },
    sample("jinja2==3.1.6", "src/jinja2/utils.py", "trio"),
    Sample {
        tests: "tests/test_validators.py tests/test_make.py tests/test_funcs.py",
        ..sample("attrs==26.1.0", "src/attr/validators.py", "cloudpickle hypothesis pympler")
    },
    sample("pyjwt==2.15.1", "jwt/api_jwt.py", "cryptography"),
    MARSHMALLOW,
    sample(
        "structlog==26.1.0",
        "src/structlog/processors.py",
        "pytest-asyncio pytest-randomly simplejson time-machine",
    ),
    Sample {
        tests: "--ds=tests.settings",
        ..sample("django-filter==26.2", "django_filters/filters.py", "pytest-django djangorestframework pytz")
    },
    sample("tenacity==9.2.1", "tenacity/wait.py", "tornado typeguard"),
    sample("python-dotenv==1.2.4", "src/dotenv/main.py", "click"),
    sample("pluggy==1.7.0", "src/pluggy/_manager.py", "pytest-benchmark"),
];

impl Sample {
    fn install(&self) -> Project {
        let mut project = download(self.package);
        let python =
            tools::python(&format!("{}-tools", self.package), &format!("pytest coverage {}", self.needs));
        Ran::of(project.command(python.join("bin/pip")).args(["install", "--quiet", "--editable", "."]))
            .exits(0);
        project.python = Some(python);
        project
    }

    /// Some tests start the programs that the package installs.
    fn command(&self, project: &Project, program: &str) -> Command {
        let programs = project.python.as_ref().unwrap().join("bin");
        let mut command = project.command(program);
        command.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
        command.env("PYTEST_ADDOPTS", self.tests);
        command
    }

    fn plain_pytest(&self, project: &Project) -> f64 {
        median_of_three(|| time(self.command(project, "python").args(["-m", "pytest", "-q"]))).seconds
    }

    /// The seconds that a first map of `path` takes in all, and before its first mutant. Those run on one core.
    fn first_map(&self, project: &Project, path: &str, rubric: u32) -> [f64; 2] {
        let _ = std::fs::remove_dir_all(project.root.join(".sm"));
        let mut command = self.command(project, SM.to_str().unwrap());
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
}

/// Prints the `row` of each project, and gives the geometric means of the rows' ratios.
fn table<const N: usize>(titles: &str, row: impl Fn(&Sample, &Project) -> (String, [f64; N])) -> [f64; N] {
    heading(&format!("Project | {titles}"));
    let ratios = SAMPLES.each_ref().map(|sample| {
        let (cells, ratios) = row(sample, &sample.install());
        println!("| {} | {cells} |", sample.package.replace("==", " "));
        ratios
    });
    std::array::from_fn(|column| geometric_mean(&ratios.map(|row| row[column])))
}

pub fn run() {
    let [cost, serial] = table("Plain pytest | First map | In plain runs | Serial", |sample, project| {
        let (plain, [map, serial]) =
            (sample.plain_pytest(project), sample.first_map(project, sample.module, 2));
        let (cost, serial) = (map / plain, serial / map);
        (format!("{plain:.1} s | {map:.1} s | {cost:.1} | {:.0}%", 100.0 * serial), [cost, serial])
    });
    println!("| geometric mean | | | {cost:.1} | {:.0}% |", 100.0 * serial);
}

pub fn rubrics() {
    let [growth] = table("Rubric 2 | Rubric 3 | Ratio", |sample, project| {
        // This writes the bytecode that users have.
        sample.plain_pytest(project);
        let [[two, _], [three, _]] = [2, 3].map(|rubric| sample.first_map(project, sample.module, rubric));
        (format!("{two:.1} s | {three:.1} s | {:.1}", three / two), [three / two])
    });
    println!("| geometric mean | | | {growth:.1} |");
}

pub fn install_marshmallow() -> Project {
    MARSHMALLOW.install()
}

pub fn all_of_marshmallow() {
    heading("Plain pytest | First map | In plain runs | Serial");
    let project = MARSHMALLOW.install();
    let (plain, [map, serial]) =
        (MARSHMALLOW.plain_pytest(&project), MARSHMALLOW.first_map(&project, "src", 2));
    println!("| {plain:.1} s | {map:.1} s | {:.1} | {:.0}% |", map / plain, 100.0 * serial / map);
}
