// The API reference, drawn from /openapi.json.

import { brand, h } from "./dom.js";

/**
 * @typedef {object} Schema
 * @property {string} [$ref]
 * @property {string | string[]} [type]
 * @property {string} [format]
 * @property {string} [description]
 * @property {string[]} [enum]
 * @property {string[]} [required]
 * @property {Schema} [items]
 * @property {Schema[]} [oneOf]
 * @property {Schema[]} [allOf]
 * @property {Record<string, Schema>} [properties]
 */
/** @typedef {{ description?: string, content?: Record<string, { schema: Schema }> }} Payload */
/**
 * @typedef {object} Operation
 * @property {string} summary
 * @property {string} [description]
 * @property {string[]} [tags]
 * @property {Record<string, unknown>[]} [security]
 * @property {{ name: string, in: string, required?: boolean, description?: string, schema: Schema }[]} [parameters]
 * @property {Payload} [requestBody]
 * @property {Record<string, Payload>} responses
 */
/** @typedef {Record<string, Record<string, Operation>>} Paths */

/** @type {{ info: { description: string }, paths: Paths, webhooks: Paths, components: { schemas: Record<string, Schema> } }} */
const api = await (await fetch("openapi.json")).json();

const SECTIONS = ["payments", "transfers", "payouts", "bindings", "endpoints", "deliveries", "events", "webhooks"];
/** @type {Record<string, string>} */
const TONES = { get: "info", post: "good", patch: "warn", delete: "bad" };

/**
 * Follows references, and looks through "or null".
 * @param {Schema} schema
 * @returns {Schema}
 */
function resolve(schema) {
  const options = schema.oneOf?.filter((option) => option.type !== "null");
  const target = schema.$ref
    ? api.components.schemas[schema.$ref.split("/").pop() ?? ""]
    : options?.length === 1 && options[0];
  return target ? { ...resolve(target), ...(schema.description && { description: schema.description }) } : schema;
}

/** @param {string} text With `code` in backticks. */
function prose(text = "") {
  return h(
    "p",
    { class: "muted" },
    text.split("`").map((part, place) => (place % 2 ? h("code", {}, part) : part)),
  );
}

/**
 * @param {string} name
 * @param {Schema} given
 * @param {string | false | undefined} note
 */
function property(name, given, note) {
  const schema = resolve(given);
  const inner = fields(schema.items ?? schema);
  const kind =
    schema.enum?.join(" · ") ?? schema.format?.match(/date-time/)?.[0] ?? [schema.type ?? "object"].flat()[0];
  return h(
    "div",
    { class: "property" },
    h("code", {}, name),
    h("span", { class: "kind" }, kind),
    note && h("span", { class: "badge" }, note),
    schema.description && prose(schema.description),
    inner.length > 0 && h("details", {}, h("summary", {}, "Fields"), h("div", {}, inner)),
  );
}

/**
 * @param {Schema} given
 * @param {boolean} isInput
 * @returns {HTMLElement[]}
 */
function fields(given, isInput = false) {
  const { properties = {}, required = [], allOf = [], oneOf = [] } = resolve(given);
  return [
    ...Object.entries(properties).map(([name, schema]) =>
      property(name, schema, isInput && required.includes(name) && "required"),
    ),
    ...allOf.flatMap((part) => fields(part, isInput)),
    ...oneOf
      .filter((option) => option.type !== "null")
      .map((option) => property(option.$ref?.split("/").pop() ?? "object", option, "one of")),
  ];
}

/**
 * @param {string} title
 * @param {Payload | undefined} payload
 * @param {boolean} isInput
 */
function body(title, payload, isInput) {
  const schema = payload?.content?.["application/json"]?.schema;
  return payload && [h("h3", {}, title), ...(schema ? fields(schema, isInput) : [prose(payload.description)])];
}

/** @param {{ path: string, method: string, operation: Operation }} route */
function route({ path, method, operation }) {
  const { summary, description, parameters = [], requestBody, responses, security = [] } = operation;
  const [status = ""] = "201" in responses ? ["201"] : Object.keys(responses);
  const credential = security.map((scheme) =>
    "adminSecret" in scheme ? "X-Admin-Secret" : "Authorization: Bearer KEY",
  );
  return h(
    "details",
    { class: "operation" },
    h(
      "summary",
      {},
      h("span", { class: `badge ${TONES[method]}` }, method.toUpperCase()),
      h("code", {}, path),
      h("span", { class: "muted" }, summary),
    ),
    h(
      "div",
      {},
      prose([description, ...credential.map((header) => `Needs \`${header}\`.`)].join(" ")),
      parameters.length > 0 && h("h3", {}, "Parameters"),
      parameters.map((parameter) =>
        property(parameter.name, { ...parameter.schema, description: parameter.description }, parameter.in),
      ),
      body("Body", requestBody, Boolean(operation.tags)),
      body(`Answer: ${status}`, responses[status], false),
    ),
  );
}

const routes = Object.entries({ ...api.paths, ...api.webhooks }).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({
    path,
    method,
    operation,
    tag: operation.tags?.[0] ?? "webhooks",
  })),
);
const tags = [...new Set([...SECTIONS, ...routes.map(({ tag }) => tag)])];

document.body.replaceChildren(
  h(
    "nav",
    {},
    brand(),
    tags.map((tag) => h("a", { href: `#${tag}` }, tag)),
  ),
  h(
    "main",
    {},
    h("h1", {}, "API reference"),
    prose(`${api.info.description} Every error is \`{"error": "…", "code": "…"}\`.`),
    h("a", { href: "openapi.json" }, "OpenAPI description"),
    tags.map((tag) => h("section", {}, h("h2", { id: tag }, tag), routes.filter((one) => one.tag === tag).map(route))),
  ),
);
