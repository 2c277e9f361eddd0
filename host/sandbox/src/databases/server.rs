//! One PostgreSQL server, on which `sm` makes and drops databases of its own. It never changes any other.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};

use postgres_protocol::escape::{escape_identifier, escape_literal};

use super::place::{Place, Stream};
use super::wire;
use crate::lock;

/// The databases of commands that have ended without dropping them. Each command is connected under its own mark.
const ORPHANS: &str = "SELECT datname FROM pg_database WHERE datname ~ '^sm_clone_[0-9a-f]{16}_[0-9]+$' \
    AND pg_has_role(datdba, 'USAGE') AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE datname IS NOT NULL \
    AND application_name = left(pg_database.datname, 25))";

/// All the sandboxes of a command share one, since a database cannot be cloned while another is connected to it.
pub struct Server {
    place: Place,
    user: String,
    password: Option<Vec<u8>>,
    /// What the names of its databases begin with.
    mark: String,
    count: AtomicUsize,
    connection: Mutex<Stream>,
    /// For each of the user's databases, its first clone, from which the others are made. `None` if there is no such database.
    templates: Mutex<BTreeMap<String, Option<String>>>,
}

/// Why a server will not let `sm` in.
pub enum Refusal {
    /// It has said this.
    Said(wire::Message),
    Other(io::Error),
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self::Other(error)
    }
}

impl Server {
    /// Logs in as the tests' `user`, unless some sandbox has done so. `database` is one that this user may connect to.
    pub fn at(
        place: &Place,
        (user, database): (&str, &str),
        password: &mut dyn FnMut() -> io::Result<Vec<u8>>,
    ) -> Result<Arc<Self>, Refusal> {
        static ALL: Mutex<BTreeMap<Place, Weak<Server>>> = Mutex::new(BTreeMap::new());
        let mut all = lock(&ALL);
        if let Some(known) = all.get(place).and_then(Weak::upgrade) {
            return Ok(known);
        }
        let (mark, mut given) = (format!("sm_clone_{:016x}", fastrand::u64(..)), None);
        let mut log_in = |database: &str| {
            let pairs = [
                ("user", user),
                ("database", database),
                ("application_name", &mark),
                ("statement_timeout", "0"),
            ];
            let parameters = pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
            match wire::log_in(place, &parameters, &mut || Ok(given.insert(password()?).clone()))? {
                (_, message) if message.kind == b'E' => Err(Refusal::Said(message)),
                (mut connection, _) => Ok(wire::rows(&mut connection).map(|_| connection)?),
            }
        };
        let connection = Mutex::new(log_in("postgres").or_else(|_| log_in(database))?);
        let (count, templates) = Default::default();
        let server = Arc::new(Self {
            place: place.clone(),
            user: user.into(),
            password: given,
            mark,
            count,
            connection,
            templates,
        });
        server.query(ORPHANS)?.iter().for_each(|orphan| drop(server.remove(orphan)));
        all.insert(place.clone(), Arc::downgrade(&server));
        Ok(server)
    }

    fn query(&self, text: &str) -> io::Result<Vec<String>> {
        wire::query(&mut lock(&self.connection), text)
    }

    /// A name that no database has.
    pub fn new_name(&self) -> String {
        format!("{}_{}", self.mark, self.count.fetch_add(1, Ordering::Relaxed))
    }

    pub fn has(&self, name: &str) -> io::Result<bool> {
        Ok(!self
            .query(&format!("SELECT 1 FROM pg_database WHERE datname = {}", escape_literal(name)))?
            .is_empty())
    }

    /// The clone has the same owner, where the user may give it that.
    pub fn clone_to(&self, from: &str, to: &str) -> io::Result<()> {
        let owner = format!(
            "SELECT 'OWNER ' || quote_ident(pg_get_userbyid(datdba)) FROM pg_database WHERE datname = {} AND pg_has_role(datdba, 'MEMBER')",
            escape_literal(from)
        );
        self.query(&format!(
            "CREATE DATABASE {to} TEMPLATE {} {}",
            escape_identifier(from),
            self.query(&owner)?.concat()
        ))?;
        self.copy_settings(from, to)
    }

    /// Drops one of `sm`'s own databases, whoever is connected to it.
    pub fn remove(&self, own: &str) -> io::Result<()> {
        let _ = self.query(&format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{own}'"
        ));
        let _ = self.query(&format!("ALTER DATABASE {own} IS_TEMPLATE false"));
        self.query(&format!("DROP DATABASE IF EXISTS {own}")).map(drop)
    }

    /// The clone that stands for the user's database `name`, as that was when it was first asked for.
    pub fn template_of(&self, name: &str) -> io::Result<Option<String>> {
        let mut templates = lock(&self.templates);
        if !templates.contains_key(name) {
            let template = self.has(name)?.then(|| self.new_name());
            template.iter().try_for_each(|template| self.clone_users(name, template))?;
            templates.insert(name.to_owned(), template);
        }
        Ok(templates[name].clone())
    }

    /// The server clones only a database that nobody is using, and a user's connection is never ended.
    fn clone_users(&self, name: &str, to: &str) -> io::Result<()> {
        let others = format!(
            "SELECT 1 FROM pg_stat_activity WHERE datname = {} AND pid <> pg_backend_pid() AND usesysid IS NOT NULL",
            escape_literal(name)
        );
        if self.query(&others)?.is_empty() && self.clone_to(name, to).is_ok() {
            return Ok(());
        }
        let alike = format!(
            "SELECT format('ENCODING %L LC_COLLATE %L LC_CTYPE %L', pg_encoding_to_char(encoding), datcollate, datctype) \
            FROM pg_database WHERE datname = {}",
            escape_literal(name)
        );
        self.query(&format!("CREATE DATABASE {to} TEMPLATE template0 {}", self.query(&alike)?.concat()))?;
        let needed = |error| {
            io::Error::other(format!(
                "{name} can be cloned only with pg_dump and psql, which failed: {error}"
            ))
        };
        self.copy_by_dump(name, to).map_err(needed)?;
        self.copy_settings(name, to)
    }

    fn copy_by_dump(&self, from: &str, to: &str) -> io::Result<()> {
        let (host, port) = match &self.place {
            Place::Internet(address) => {
                (address.ip().to_canonical().to_string().into(), address.port().to_string())
            }
            Place::File(path) => {
                (path.with_file_name(""), path.extension().unwrap_or_default().to_string_lossy().into_owned())
            }
        };
        let command = |program: &str, database: &str| {
            let mut command = Command::new(program);
            command.arg("--no-password").env("PGHOST", &host).envs([
                ("PGPORT", &*port),
                ("PGUSER", &self.user),
                ("PGDATABASE", database),
            ]);
            command.envs(self.password.iter().map(|password| ("PGPASSWORD", OsStr::from_bytes(password))));
            // A service's settings would win over these, and lead psql to the user's database.
            command.env_remove("PGSERVICE").env_remove("PGHOSTADDR").stderr(Stdio::piped());
            command
        };
        let mut dump = command("pg_dump", from)
            .arg("--no-subscriptions")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()?;
        let script = dump.stdout.take().map_or(Stdio::null(), Stdio::from);
        let restored = command("psql", to)
            .args(["--no-psqlrc", "--set=ON_ERROR_STOP=1", "--dbname", to])
            .stdin(script)
            .stdout(Stdio::null())
            .output();
        let dumped = dump.wait_with_output()?;
        match [restored?, dumped].into_iter().find(|output| !output.status.success()) {
            Some(output) => Err(io::Error::other(
                String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default(),
            )),
            None => Ok(()),
        }
    }

    /// A clone lacks what `ALTER DATABASE … SET` has given its source. It gets each setting that this user may make.
    fn copy_settings(&self, from: &str, to: &str) -> io::Result<()> {
        let statements = self.query(&format!(
            "SELECT format('SELECT set_config(%L, %L, true); ALTER %s DATABASE {to} SET %s FROM CURRENT', name, substr(one, length(name) + 2), \
            CASE setrole WHEN 0 THEN '' ELSE format('ROLE %I IN', pg_get_userbyid(setrole)) END, quote_ident(name)) \
            FROM pg_db_role_setting JOIN pg_database ON pg_database.oid = setdatabase, unnest(setconfig) AS one, \
            split_part(one, '=', 1) AS name WHERE datname = {}",
            escape_literal(from)
        ))?;
        statements.iter().for_each(|statement| drop(self.query(statement)));
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let own =
            self.query(&format!("SELECT datname FROM pg_database WHERE datname ~ '^{}_[0-9]+$'", self.mark));
        own.iter().flatten().for_each(|name| drop(self.remove(name)));
    }
}
