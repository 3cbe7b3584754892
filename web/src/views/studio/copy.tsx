// The dialog "Copy as policy". It asks for a name, and shows a file that the server has checked
// against the root.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { PolicyFile } from "../../api/types";
import { Code } from "../../ui/code";
import { Icon } from "../../ui/icon";
import { Notice } from "../../ui/parts";
import type { Rule } from "./draft";
import { usePost } from "./post";

export interface PolicyNaming {
  name: string;
  description: string;
}

interface Props {
  rule: Rule;
  naming: PolicyNaming;
  onName: (naming: PolicyNaming) => void;
}

export function CopyAsPolicy(props: Props) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" class="copy" onClick={() => setOpen(true)}>
        Copy as policy
      </button>
      {isOpen && <Dialog {...props} onClose={() => setOpen(false)} />}
    </>
  );
}

function Dialog({ rule, naming, onName, onClose }: Props & { onClose: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const fetched = usePost("studio/copy", { text: rule.text, terms: rule.terms, ...naming });
  const copy = fetched.data?.copy;
  const [tried, setTried] = useState<{ file: string; worked: boolean }>();
  // Enter may be pressed before the response to the last keystroke has arrived.
  const [isWaiting, setWaiting] = useState(false);
  const write = ({ file }: PolicyFile) =>
    navigator.clipboard.writeText(file).then(
      () => setTried({ file, worked: true }),
      () => setTried({ file, worked: false }),
    );
  useLayoutEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector("input")?.select();
  }, []);
  useLayoutEffect(() => {
    if (!isWaiting || !fetched.isCurrent) return;
    setWaiting(false);
    // Does not copy if the response brings a warning, which the user has not yet read.
    if (copy && !isTaken(copy) && !copy.root_error) write(copy);
  }, [isWaiting, fetched.isCurrent]);
  const submit = (event: Event) => {
    event.preventDefault();
    if (!fetched.isCurrent) setWaiting(true);
    else if (copy) write(copy);
  };
  const field = (label: string, key: keyof PolicyNaming, placeholder: string) => (
    <label>
      {label}
      <input
        class={key}
        value={naming[key]}
        placeholder={placeholder}
        spellcheck={key === "description"}
        autocomplete="off"
        onInput={(event) => onName({ ...naming, [key]: event.currentTarget.value })}
      />
    </label>
  );
  const worked = fetched.isCurrent && tried?.file === copy?.file ? tried?.worked : undefined;
  const refusal = fetched.error ?? fetched.data?.refusal;
  return (
    <dialog
      ref={dialog}
      class="copy-dialog"
      closedby="any"
      aria-label="Copy as policy"
      onClose={onClose}
    >
      <form onSubmit={submit} aria-busy={!fetched.isCurrent}>
        <h2>Copy as policy</h2>
        {field("Name", "name", "keep_ledgers")}
        {field("Description", "description", "Shown with each finding")}
        {refusal && <Notice tone={naming.name === "" ? "info" : "bad"}>{refusal}</Notice>}
        {copy && <Warnings copy={copy} level={rule.terms.level} />}
        {copy && (
          <div class="card">
            <Code text={copy.file} />
          </div>
        )}
        <footer>
          <span class="note" role="status">
            {worked && <Icon name="check" />}
            {worked && `Copied. ${nextStep(copy)}`}
            {worked === false && "The browser refused to copy. Select the text above."}
          </span>
          <div class="choices">
            <button type="button" onClick={() => dialog.current?.close()}>
              Close
            </button>
            {fetched.isCurrent && copy && isTaken(copy) ? (
              // This is not a submit button, so that Enter in a field cannot confirm a replacement.
              <button type="button" class="primary" onClick={submit}>
                Copy to replace it
              </button>
            ) : (
              <button type="submit" class="primary" disabled={fetched.isCurrent && !copy}>
                Copy
              </button>
            )}
          </div>
        </footer>
      </form>
    </dialog>
  );
}

function isTaken({ declared_at, in_force }: PolicyFile): boolean {
  return declared_at.length > 0 || in_force !== null;
}

function nextStep(copy: PolicyFile | undefined): string {
  const save = "save it as a new .cue file in the root.";
  return copy?.declared_at.length ? `Remove the old declaration, and ${save}` : `Now ${save}`;
}

function Warnings({ copy, level }: { copy: PolicyFile; level: string }) {
  const { name, declared_at, in_force, root_error } = copy;
  return (
    <>
      {isTaken(copy) && (
        <Notice tone="warn">
          <strong>The name {name} is taken. </strong>
          {declared_at.length > 0 &&
            `The root declares it in ${declared_at.join(" and ")}. Left side by side, the two would conflict, or become one policy at the level ${level}. `}
          {in_force !== null && `Version ${in_force} is in force, and an apply would replace it. `}
          To add a policy, choose another name.
        </Notice>
      )}
      {root_error && (
        <Notice tone="warn">
          The root does not load, so the name may be taken there.
          <pre>{root_error}</pre>
        </Notice>
      )}
    </>
  );
}
