//! Runs numbered pieces of work on all cores.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

/// The results of `work(0)` to `work(count - 1)`, which are started in that order. Each thread has
/// one `Scratch` for all its pieces. With `is_small`, everything runs on the calling thread.
pub fn in_parallel<T: Send, Scratch: Default>(
    count: usize,
    is_small: bool,
    work: impl Fn(usize, &mut Scratch) -> T + Sync,
) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let mut scratch = Scratch::default();
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let numbers = numbers.take_while(|&number| number < count);
        Vec::from_iter(numbers.map(|number| (number, work(number, &mut scratch))))
    };
    let workers = match is_small || count < 2 {
        true => 1,
        false => std::thread::available_parallelism().map_or(1, |cores| count.min(cores.get())),
    };
    let mut results = std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, worker).ok();
        let helpers: Vec<_> = (1..workers).filter_map(spawn).collect();
        let mut results = worker();
        for helper in helpers {
            let theirs = helper.join();
            results.extend(theirs.unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(number, _)| *number);
    results.into_iter().map(|(_, result)| result).collect()
}

/// The results of `work` on each item and its index, in order. Threads take the items in chunks, so
/// it pays even if each item is quick. A slice of only one chunk is done on the calling thread.
pub fn map_in_parallel<Item: Sync, T: Send, Scratch: Default>(
    items: &[Item],
    work: impl Fn(usize, &Item, &mut Scratch) -> T + Sync,
) -> Vec<T> {
    const CHUNK: usize = 1024;
    // Each result is written in its place, since joining the chunks would need the memory twice.
    let mut slots = Vec::from_iter(items.iter().map(|_| None));
    for_chunks_in_parallel(&mut slots, CHUNK, |start, slots, scratch| {
        for (slot, index) in slots.iter_mut().zip(start..) {
            *slot = Some(work(index, &items[index], scratch));
        }
    });
    slots.into_iter().map_while(|filled| filled).collect()
}

/// The results of `work` on each chunk of a slice, with the index at which the chunk starts.
pub fn for_chunks_in_parallel<Item: Send, T: Send, Scratch: Default>(
    items: &mut [Item],
    size: usize,
    work: impl Fn(usize, &mut [Item], &mut Scratch) -> T + Sync,
) -> Vec<T> {
    // Only one thread ever takes a chunk, so the locks never wait. They only let a shared closure
    // borrow it mutably.
    let chunks = Vec::from_iter(items.chunks_mut(size).map(Mutex::new));
    in_parallel(chunks.len(), false, |number, scratch| {
        let mut chunk = chunks[number]
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        work(number * size, &mut chunk, scratch)
    })
}
