//! Empty databases of each kind, so that every test runs on both.

use setpoint_test_postgres::Postgres;
use tempfile::TempDir;

pub enum Databases {
    Sqlite(TempDir),
    Postgres(Postgres),
}

impl Databases {
    pub fn sqlite() -> Self {
        Self::Sqlite(tempfile::tempdir().unwrap())
    }

    pub fn both() -> Vec<Self> {
        let postgres = Postgres::start().map(Self::Postgres);
        [Self::sqlite()].into_iter().chain(postgres).collect()
    }

    pub fn empty(&self) -> String {
        match self {
            Self::Sqlite(folder) => format!("{}/{}.db", folder.path().display(), fastrand::u64(..)),
            Self::Postgres(server) => server.database(),
        }
    }
}
