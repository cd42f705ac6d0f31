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
/** @typedef {{ name: string, in: string, required?: boolean, description?: string, schema: Schema }} Parameter */
/**
 * @typedef {object} Operation
 * @property {string} summary
 * @property {string} [description]
 * @property {string[]} [tags]
 * @property {Record<string, unknown>[]} [security]
 * @property {Parameter[]} [parameters]
 * @property {Payload} [requestBody]
 * @property {Record<string, Payload>} responses
 */
/** @typedef {Record<string, Record<string, Operation>>} Paths */
/**
 * @typedef {object} OpenApi
 * @property {{ description: string }} info
 * @property {Paths} paths
 * @property {Paths} webhooks
 * @property {{ schemas: Record<string, Schema> }} components
 */
/** @typedef {{ path: string, method: string, operation: Operation }} Route */

const response = await fetch("openapi.json");
/** @type {OpenApi} */
const api = await response.json();

const SECTIONS = [
  "payments",
  "links",
  "addresses",
  "transfers",
  "payouts",
  "statement",
  "bindings",
  "endpoints",
  "deliveries",
  "events",
  "webhooks",
];
/** @type {Record<string, string>} */
const TONES = { get: "info", post: "good", patch: "warn", delete: "bad" };

/** @param {Schema} schema */
function referredName(schema) {
  return schema.$ref?.split("/").pop();
}

/** @param {Schema} schema */
function alternatives(schema) {
  return schema.oneOf?.filter((option) => option.type !== "null") ?? [];
}

/**
 * The schema that this one refers to, or allows beside null.
 * @param {Schema} schema
 */
function targetOf(schema) {
  const name = referredName(schema);
  if (name) return api.components.schemas[name];
  const options = alternatives(schema);
  return options.length === 1 ? options[0] : undefined;
}

/**
 * Follows references, and looks through "or null". The outermost description wins.
 * @param {Schema} schema
 * @returns {Schema}
 */
function resolve(schema) {
  const target = targetOf(schema);
  if (!target) return schema;
  const resolved = resolve(target);
  return { ...resolved, description: schema.description || resolved.description };
}

/** @param {Schema} schema */
function kindOf(schema) {
  if (schema.enum) return schema.enum.join(" · ");
  if (schema.format?.includes("date-time")) return "date-time";
  if (Array.isArray(schema.type)) return schema.type[0];
  return schema.type ?? "object";
}

/** @param {string} text With `code` in backticks. */
function prose(text = "") {
  const parts = text.split("`").map((part, index) => (index % 2 === 1 ? h("code", {}, part) : part));
  return h("p", { class: "muted" }, parts);
}

/**
 * @param {string} name
 * @param {Schema} given
 * @param {string} [note]
 */
function property(name, given, note) {
  const schema = resolve(given);
  const inner = fields(schema.items ?? schema);
  return h(
    "div",
    { class: "property" },
    h("code", {}, name),
    h("span", { class: "kind" }, kindOf(schema)),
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
  const schema = resolve(given);
  const shown = [];
  for (const [name, field] of Object.entries(schema.properties ?? {})) {
    const isRequired = isInput && schema.required?.includes(name);
    shown.push(property(name, field, isRequired ? "required" : undefined));
  }
  for (const part of schema.allOf ?? []) {
    shown.push(...fields(part, isInput));
  }
  for (const option of alternatives(schema)) {
    shown.push(property(referredName(option) ?? "object", option, "one of"));
  }
  return shown;
}

/**
 * @param {string} title
 * @param {Payload | undefined} payload
 * @param {boolean} isInput
 */
function payloadView(title, payload, isInput) {
  if (!payload) return [];
  const schema = payload.content?.["application/json"]?.schema;
  const content = schema ? fields(schema, isInput) : [prose(payload.description)];
  return [h("h3", {}, title), ...content];
}

/** @param {Parameter} parameter */
function parameterView(parameter) {
  return property(parameter.name, { ...parameter.schema, description: parameter.description }, parameter.in);
}

/** @param {Record<string, unknown>} scheme */
function credentialNote(scheme) {
  const header = "adminSecret" in scheme ? "X-Admin-Secret" : "Authorization: Bearer KEY";
  return `Needs \`${header}\`.`;
}

/** @param {Route} route */
function routeView({ path, method, operation }) {
  const { summary, description, parameters = [], requestBody, responses, security = [] } = operation;
  const status = "201" in responses ? "201" : (Object.keys(responses)[0] ?? "");
  // A webhook has no tags, and its body is not the reader's to write.
  const isInput = Boolean(operation.tags);

  const title = h(
    "summary",
    {},
    h("span", { class: `badge ${TONES[method]}` }, method.toUpperCase()),
    h("code", {}, path),
    h("span", { class: "muted" }, summary),
  );
  const content = h(
    "div",
    {},
    prose([description, ...security.map(credentialNote)].join(" ")),
    parameters.length > 0 && h("h3", {}, "Parameters"),
    parameters.map(parameterView),
    payloadView("Body", requestBody, isInput),
    payloadView(`Answer: ${status}`, responses[status], false),
  );
  return h("details", { class: "operation" }, title, content);
}

/** The tags of `SECTIONS` come first, in its order. */
function routesByTag() {
  /** @type {Map<string, Route[]>} */
  const byTag = new Map(SECTIONS.map((tag) => [tag, []]));
  for (const [path, methods] of Object.entries({ ...api.paths, ...api.webhooks })) {
    for (const [method, operation] of Object.entries(methods)) {
      const tag = operation.tags?.[0] ?? "webhooks";
      const routes = byTag.get(tag) ?? [];
      routes.push({ path, method, operation });
      byTag.set(tag, routes);
    }
  }
  return byTag;
}

const nav = h("nav", {}, brand());
const main = h(
  "main",
  {},
  h("h1", {}, "API reference"),
  prose(`${api.info.description} Every error is \`{"error": "…", "code": "…"}\`.`),
  h("a", { href: "openapi.json" }, "OpenAPI description"),
);
for (const [tag, routes] of routesByTag()) {
  nav.append(h("a", { href: `#${tag}` }, tag));
  main.append(h("section", {}, h("h2", { id: tag }, tag), routes.map(routeView)));
}
document.body.replaceChildren(nav, main);
