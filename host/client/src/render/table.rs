use crate::terminal::one_line;

const GAP: usize = 3;

/// Plain aligned columns. Rows may follow later, as in a watch: a column then only ever widens.
#[derive(Default)]
pub struct Table {
    widths: Vec<usize>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(headers: &[&str]) -> Self {
        let mut table = Self::default();
        table.push(headers.iter().map(ToString::to_string));
        table
    }

    pub fn push(&mut self, cells: impl IntoIterator<Item = String>) {
        let row: Vec<_> = cells
            .into_iter()
            .map(|cell| {
                Some(one_line(&cell))
                    .filter(|cell| !cell.is_empty())
                    .unwrap_or("<none>".into())
            })
            .collect();
        self.widths.resize(self.widths.len().max(row.len()), 0);
        for (width, cell) in self.widths.iter_mut().zip(&row) {
            *width = cell.chars().count().max(*width);
        }
        self.rows.push(row);
    }

    /// Makes room for cells like these, so that they line up when they come.
    pub fn reserve(&mut self, cells: impl IntoIterator<Item = String>) {
        self.push(cells);
        self.rows.pop();
    }

    /// The rows that have not been taken yet, with no newline after the last.
    pub fn take(&mut self) -> String {
        let lines = self.rows.drain(..).map(|row| {
            let mut line = String::new();
            for (cell, width) in row.iter().zip(&self.widths) {
                line += cell;
                line += &" ".repeat(width + GAP - cell.chars().count());
            }
            line.trim_end().to_owned()
        });
        lines.collect::<Vec<_>>().join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_align_and_a_cell_stays_in_its_row() {
        let mut table = Table::new(&["NAME", "NOTE"]);
        table.push(["crèmerie".into(), "a\nb\x1b[1m".into()]);
        assert_eq!(table.take(), "NAME       NOTE\ncrèmerie   a b");
        table.push(["x".into(), String::new()]);
        assert_eq!(table.take(), "x          <none>");
    }
}
