// Long names, where there is little room for them.

/** A name that is longer may be cut in a table. */
const ALWAYS_VISIBLE = 24;
const LONGEST_HEADING = 80;

/**
 * Cuts a name after its last `::` or `/` outside brackets, since the end says most where room is short.
 * @param {string} name
 */
export function splitScope(name) {
  let [depth, cut] = [0, 0];
  for (const { 0: token, index } of name.matchAll(/->|::(?![<{])|\/(?=[a-zA-Z]{2})|[<>()[\]]/g)) {
    if ("<([".includes(token)) depth++;
    else if (">)]".includes(token)) depth--;
    else if (token !== "->" && depth === 0) cut = index + token.length;
  }
  return [name.slice(0, cut), name.slice(cut)];
}

/**
 * The part after the scope, and if that is too long, its start without its type arguments.
 * @param {string} name
 * @param {number} most Characters.
 */
export function briefName(name, most) {
  const [, own] = splitScope(name);
  const bare = [...(own.length > most ? own.replace(/(?<=\w)(::)?<.*>/, "<…>") : own)];
  return bare.length > most ? `${bare.slice(0, most - 1).join("")}…` : bare.join("");
}

/**
 * A name that fits a heading: it loses its type arguments, the innermost first, and then its scope.
 * @param {string} name
 */
export function foldArguments(name) {
  const folded = [Infinity, 2, 1, 0].map((depth) => foldBelow(name, depth));
  return folded.find(({ length }) => length <= LONGEST_HEADING) ?? briefName(name, LONGEST_HEADING);
}

/**
 * @param {string} name
 * @param {number} deepest So many levels of angle brackets keep their text.
 */
function foldBelow(name, deepest) {
  let depth = 0;
  return name.replace(/operator[<>=-]+|->|[^]/gu, (token) => {
    if (token === ">") depth--;
    const isKept = depth <= deepest;
    if (token === "<") depth++;
    return isKept ? token + (depth > deepest ? "…" : "") : "";
  });
}

/**
 * What a table is sure to show of a name. The scope gives way first, from its end.
 * @param {string} name
 */
function visiblePart(name) {
  const [scope, own] = splitScope(name);
  return scope.slice(0, Math.max(ALWAYS_VISIBLE - own.length, 0)) + own.slice(0, ALWAYS_VISIBLE);
}

/**
 * For each name that may be cut so that it looks like another, the words at which it parts from those others.
 * @param {string[]} names
 */
export function differencesOf(names) {
  const differences = names.map(() => /** @type {string[]} */ ([]));
  const rows = names.map((name, row) => ({ row, name, words: name.match(/[\w:]+|\S/g) ?? [] }));
  const long = rows.filter(({ name }) => name.length > ALWAYS_VISIBLE);
  const pending = [...Map.groupBy(long, ({ name }) => visiblePart(name)).values()];
  for (let group; (group = pending.pop());) {
    const [first, ...others] = group;
    let at = 0;
    while (at < first.words.length && others.every(({ words }) => words[at] === first.words[at])) at++;
    const parts = Map.groupBy(group, ({ words }) => words[at] ?? "");
    if (parts.size === 1) continue;
    const areShortEnough = new Set([...parts.keys()].map((word) => splitScope(word)[1])).size === parts.size;
    for (const [word, part] of parts) {
      for (const { row } of part) differences[row].push(areShortEnough ? splitScope(word)[1] : word);
      pending.push(part);
    }
  }
  return differences.map((words) => words.map((word) => `… ${word} `).join(""));
}
