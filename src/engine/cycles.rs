//! The cycles of a directed graph, without recursion: a chain may be 10,000 nodes long.

/// The strongly connected components that hold a cycle, by Kosaraju's two passes.
/// Members are in ascending order, and so are the components.
pub fn cycles(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let reversed = reverse(edges);
    let mut visited = vec![false; edges.len()];
    let mut cycles = Vec::new();
    for start in finishing_order(edges).into_iter().rev() {
        let mut component = visit_reachable(&reversed, vec![start], &mut visited);
        if component.len() > 1 || (component == [start] && edges[start].contains(&start)) {
            component.sort_unstable();
            cycles.push(component);
        }
    }
    cycles.sort();
    cycles
}

/// For each vertex, whether a path of at least one edge leads from it to one of `targets`.
pub fn leading_to(edges: &[Vec<usize>], targets: impl Iterator<Item = usize>) -> Vec<bool> {
    let reversed = reverse(edges);
    let neighbours = targets
        .flat_map(|target| &reversed[target])
        .copied()
        .collect();
    let mut visited = vec![false; edges.len()];
    visit_reachable(&reversed, neighbours, &mut visited);
    visited
}

fn reverse(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut reversed = vec![Vec::new(); edges.len()];
    for (from, targets) in edges.iter().enumerate() {
        targets.iter().for_each(|&to| reversed[to].push(from));
    }
    reversed
}

/// Marks as `visited` the vertices in `pending` and all that they lead to, and returns them.
/// Vertices that were already visited are neither returned nor followed.
pub fn visit_reachable(
    edges: &[Vec<usize>],
    mut pending: Vec<usize>,
    visited: &mut [bool],
) -> Vec<usize> {
    let mut reached = Vec::new();
    while let Some(vertex) = pending.pop() {
        if !std::mem::replace(&mut visited[vertex], true) {
            reached.push(vertex);
            pending.extend(&edges[vertex]);
        }
    }
    reached
}

fn finishing_order(edges: &[Vec<usize>]) -> Vec<usize> {
    let mut seen = vec![false; edges.len()];
    let mut order = Vec::with_capacity(edges.len());
    for start in 0..edges.len() {
        if std::mem::replace(&mut seen[start], true) {
            continue;
        }
        let mut trail = vec![(start, edges[start].iter())];
        while let Some((vertex, targets)) = trail.last_mut() {
            match targets.find(|&&target| !seen[target]) {
                Some(&target) => {
                    seen[target] = true;
                    trail.push((target, edges[target].iter()));
                }
                None => {
                    order.push(*vertex);
                    trail.pop();
                }
            }
        }
    }
    order
}
