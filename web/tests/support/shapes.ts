// Estates of any size, in the shapes that are hard on a picture.

export interface Shape {
  /** The steps of the address of resource `n`. */
  path(n: number): string[];
  /** The earlier resources that it depends on. */
  needs(n: number): number[];
}

const flat = (n: number) => [`f${n}`];
const inTens = (n: number) => (n % 10 ? [n - 1] : []);

export const FLAT: Shape = { path: flat, needs: inTens };

export const SHAPES: Record<string, Shape> = {
  flat: FLAT,
  "in groups of 100": {
    path: (n) => [`g${Math.floor(n / 100)}`, `f${n}`],
    needs: (n) => (n % 100 ? [n - (n % 100)] : n > 0 ? [0] : []),
  },
  // Each level has two groups, so there are 13 levels at 10,000.
  deep: {
    path: (n) => [...[...(n >> 1).toString(2).padStart(13, "0")].map((bit) => `d${bit}`), `f${n}`],
    needs: inTens,
  },
  "in one chain": { path: flat, needs: (n) => (n > 0 ? [n - 1] : []) },
  // Every group depends on most of the others.
  tangled: {
    path: (n) => [`g${n % 40}`, `h${Math.floor(n / 40) % 40}`, `f${n}`],
    needs: (n) =>
      [...new Set([7, 31, 101].map((prime) => (prime * 7919) % (n + 1)))].filter((it) => it < n),
  },
};
