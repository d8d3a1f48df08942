//! The combinations of values for which GitHub runs a job.

use serde_json::{Map, Value};

/// GitHub's own limit.
const MOST_COMBINATIONS: usize = 256;

type Combination = Map<String, Value>;

/// There is always one, though it may be empty.
pub(super) fn combinations(matrix: &Value) -> Vec<Combination> {
    let listed = |key: &str| {
        Vec::from_iter(matrix[key].as_array().into_iter().flatten().filter_map(Value::as_object))
    };
    let is_axis = |name: &str| name != "include" && name != "exclude" && matrix[name].is_array();
    let mut all = vec![Combination::new()];
    for (name, values) in matrix.as_object().into_iter().flatten().filter(|it| is_axis(it.0)) {
        let with = |known: &Combination, value: &Value| {
            known.clone().into_iter().chain([(name.clone(), value.clone())]).collect()
        };
        let values = values.as_array().into_iter().flatten();
        let product = values.flat_map(|value| all.iter().map(move |known| with(known, value)));
        all = product.take(MOST_COMBINATIONS).collect();
    }
    let has = |it: &Combination, (name, value): (&String, &Value)| it.get(name) == Some(value);
    let excluded = listed("exclude");
    all.retain(|it| !it.is_empty() && !excluded.iter().any(|out| out.iter().all(|at| has(it, at))));

    // An included one adds its values to each that it agrees with, or else stands by itself.
    let mut apart = Vec::new();
    for extra in listed("include") {
        let agrees = |it: &&mut Combination| extra.iter().all(|at| !is_axis(at.0) || has(it, at));
        let extended = all.iter_mut().filter(agrees).map(|it| it.extend(extra.clone())).count();
        apart.extend((extended == 0).then(|| extra.clone()));
    }
    all.append(&mut apart);
    if all.is_empty() { vec![Combination::new()] } else { all }
}
