// Writes the examples so that each kind of object stands once. `src/http/api/openapi/examples.rs` reads them back.

import { isDeepStrictEqual } from "node:util";

/** A smaller object is easier to read whole. */
const FEWEST_FIELDS_SAVED = 3;

/** The fields of `object` that `model` lacks, or has with another value. */
function differences(object, model) {
  return Object.keys(object).filter((name) => !isDeepStrictEqual(object[name], model[name]));
}

/** Of the `earlier` objects that have no field which `object` lacks, the first of those that it differs least from. */
function closestTo(object, earlier) {
  let closest;
  let mostSaved = FEWEST_FIELDS_SAVED - 1;
  for (const { pointer, model } of earlier) {
    if (!Object.keys(model).every((name) => name in object)) continue;
    const differing = differences(object, model);
    const saved = Object.keys(object).length - differing.length;
    if (saved > mostSaved) {
      closest = { pointer, differing };
      mostSaved = saved;
    }
  }
  return closest;
}

/** Gives an object that is like an earlier one as `$like`, a JSON pointer to that, and the fields that differ. */
export function withoutRepeats(value, pointer = "", earlier = []) {
  if (Array.isArray(value)) return value.map((item, index) => withoutRepeats(item, `${pointer}/${index}`, earlier));
  if (value === null || typeof value !== "object") return value;

  const closest = closestTo(value, earlier);
  const written = closest ? { $like: closest.pointer } : {};
  for (const name of closest?.differing ?? Object.keys(value)) {
    written[name] = withoutRepeats(value[name], `${pointer}/${name}`, earlier);
  }
  earlier.push({ pointer, model: value });
  return written;
}
