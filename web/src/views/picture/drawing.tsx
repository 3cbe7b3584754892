// Draws a frame of boxes and arrows, in a window that scrolls.

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useScrollRestoration } from "../../history-state";
import { href } from "../../route";
import { Icon } from "../../ui/icon";
import { linkClickHandler } from "../../ui/parts";
import { count } from "../../words";
import { layOut } from "./layout";
import type { Frame, Tile } from "./scene";

/** The padding of `.picture`, and a scroll bar. */
const MARGIN = 56;

interface Props {
  frame: Frame;
  /** Scales the drawing down until all of it is visible. */
  fits?: boolean;
  /** The box to scroll to. */
  centre?: string | undefined;
  /** The boxes to highlight while the user points at the one with this id. */
  neighboursOf?: (id: string) => Set<string>;
}

export function Drawing({ frame, fits, centre, neighboursOf }: Props) {
  const view = useRef<HTMLDivElement>(null);
  const [viewport, setViewport] = useState({ width: 0, height: 0 });
  const [hovered, setHovered] = useState<string>();
  useLayoutEffect(() => {
    const box = view.current;
    if (!box) return;
    const measure = () =>
      setViewport({ width: box.offsetWidth - MARGIN, height: box.offsetHeight - MARGIN });
    // Measures in the next animation frame, since a new layout may change the size again.
    const sizes = new ResizeObserver(() => requestAnimationFrame(measure));
    sizes.observe(box);
    measure();
    return () => sizes.disconnect();
  }, []);
  const { boxes, lines, width, height, leftOut } = useMemo(
    () => layOut(viewport.width > 0 ? frame : { tiles: [], links: [] }, viewport.width),
    [frame, viewport.width],
  );
  const scale = fits ? Math.min(1, viewport.width / width, viewport.height / height) : 1;
  const target = boxes.find(({ tile }) => tile.id === centre);
  useLayoutEffect(() => {
    if (view.current && target) reveal(view.current, target, scale);
  }, [target?.tile.id, target?.height]);
  useScrollRestoration("picture", view);
  const near = useMemo(
    () => (hovered ? neighboursOf?.(hovered) : undefined),
    [hovered, neighboursOf],
  );
  const px = (pixels: number) => `${pixels}px`;
  return (
    <>
      <div ref={view} class="picture">
        <div style={{ width: px(width * scale), height: px(height * scale) }}>
          <div style={{ scale: String(scale) }}>
            {boxes.map(({ tile, x, y, width, height, headerHeight }) => (
              <div
                key={tile.id}
                class={`node ${classOf(tile)} ${near?.has(tile.id) ? "near" : ""}`}
                style={{ left: px(x), top: px(y), width: px(width), height: px(height) }}
              >
                <TileContent tile={tile} height={px(headerHeight)} onHover={setHovered} />
              </div>
            ))}
            <svg class="lines" width={width} height={height} aria-hidden="true">
              {lines.map(({ x, y, path, kind }, index) => (
                <path key={index} class={kind} transform={`translate(${x} ${y})`} d={path} />
              ))}
            </svg>
          </div>
        </div>
      </div>
      {leftOut > 0 && (
        <p class="reasons">
          {count(leftOut, "arrow is", "arrows are")} left out where they are too dense. Point at a
          box to see all that it is joined to.
        </p>
      )}
    </>
  );
}

function classOf({ inside, tone }: Tile): string {
  if (inside) return "frame";
  return tone ? `touched ${tone}` : "";
}

/** Scrolls just far enough to show a box, or its label if the box is larger than the window. */
function reveal(view: HTMLElement, box: DOMRectInit, scale: number): void {
  const nearest = (now: number, shown: number, start = 0, length = 0) =>
    Math.min(start * scale, Math.max(now, (start + length) * scale + MARGIN - shown));
  view.scrollTo(
    nearest(view.scrollLeft, view.offsetWidth, box.x, box.width),
    nearest(view.scrollTop, view.offsetHeight, box.y, box.height),
  );
}

function TileContent(props: { tile: Tile; height: string; onHover: (id?: string) => void }) {
  const { id, label, title, notes, to, onToggle, inside } = props.tile;
  const [point, leave] = [() => props.onHover(id), () => props.onHover()];
  const shared = {
    ...{ title, style: { height: props.height } },
    ...{ onMouseEnter: point, onFocus: point, onMouseLeave: leave, onBlur: leave },
  };
  const content = (
    <>
      <code>{label}</code>
      {notes.map(([text, tone]) => (
        <small key={text} class={tone ?? "plain"}>
          {text}
        </small>
      ))}
    </>
  );
  if (onToggle) {
    return (
      <button {...shared} type="button" aria-expanded={Boolean(inside)} onClick={onToggle}>
        <Icon name="chevron" />
        {content}
      </button>
    );
  }
  if (!to) return <span {...shared}>{content}</span>;
  return (
    <a {...shared} href={href(to)} onClick={linkClickHandler(to)}>
      {content}
    </a>
  );
}
