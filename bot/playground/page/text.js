// Slack's kinds of text: plain, mrkdwn, rich text, and Markdown as the server parsed it.

import { h } from "./dom.js";
import { channelById, nameOf, view } from "./store.js";

const EMOJI = {
  eyes: "👀", white_check_mark: "✅", x: "❌", warning: "⚠️", hourglass_flowing_sand: "⏳", hourglass: "⌛",
  no_entry: "⛔", no_entry_sign: "🚫", information_source: "ℹ️", grey_question: "❔", question: "❓", lock: "🔒",
  "+1": "👍", "-1": "👎", thumbsup: "👍", thumbsdown: "👎", rotating_light: "🚨", tada: "🎉",
};

export const emoji = (name) => (Object.hasOwn(EMOJI, name) ? EMOJI[name] : `:${name}:`);
const withEmoji = (text) => text.replace(/:([a-z_+\d-]+):/g, (_, name) => emoji(name));

export const unescaped = (text) => text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");

function link(url, ...label) {
  const safe = /^(https?:\/\/|mailto:)/i.test(url);
  return safe ? h("a", { href: url, title: url, target: "_blank", rel: "noopener noreferrer" }, label) : label;
}

/** The page loads nothing from outside, so a picture from elsewhere is only a link to it. */
export const remoteImage = (url, alt) => link(url, `[image: ${alt || url}]`);

const mention = (id) => h(id === view.user ? "span.mention.mine" : "span.mention", null, `@${nameOf(id)}`);
const channelMention = (id) => h("span.mention", null, `#${channelById(id)?.name ?? id}`);

function reference(inside) {
  const [target, label] = inside.split("|").map(unescaped);
  if (target.startsWith("#")) return channelMention(target.slice(1));
  if (target.startsWith("!date")) return label;
  if (/^[@!]/.test(target)) return mention(target.replace(/^(@|!subteam\^|!)/, ""));
  return link(target, label ?? target);
}

const MRKDWN = /```\n?([^]+?)\n?```|`([^`\n]+)`|<([^<>\n]+)>|(?<![\p{L}\d])([*_~])(?!\s)([^\n]{1,500}?)(?<!\s)\4(?![\p{L}\d])/gu;
const EMPHASIS = { "*": "strong", _: "em", "~": "s" };

export function mrkdwn(text) {
  const parts = [];
  let end = 0;
  for (const found of text.matchAll(MRKDWN)) {
    const [whole, block, code, inside, mark, marked] = found;
    parts.push(withEmoji(unescaped(text.slice(end, found.index))));
    if (block || code) parts.push(h(block ? "pre" : "code", null, unescaped(block ?? code)));
    else parts.push(inside ? reference(inside) : h(EMPHASIS[mark], null, mrkdwn(marked)));
    end = found.index + whole.length;
  }
  return [...parts, withEmoji(unescaped(text.slice(end)))];
}

export function textObject(object) {
  if (object.type === "mrkdwn") return mrkdwn(object.text);
  return object.emoji === false ? unescaped(object.text) : withEmoji(unescaped(object.text));
}

const STYLES = { bold: "strong", italic: "em", strike: "s", underline: "u", code: "code" };

const RICH = {
  rich_text: (node) => h(".rich", null, node.elements.map(rich)),
  rich_text_section: (node) => h(".words", null, node.elements.map(rich)),
  rich_text_preformatted: (node) => h("pre", null, node.elements.map(rich)),
  rich_text_quote: (node) => h("blockquote.words", null, node.elements.map(rich)),
  rich_text_list: (node) => h(node.style === "ordered" ? "ol" : "ul", null, node.elements.map((item) => h("li", null, rich(item)))),
  raw_text: (node) => node.text,
  text: (node) => node.text,
  link: (node) => link(node.url, node.text ?? node.url),
  emoji: (node) => emoji(node.name),
  user: (node) => mention(node.user_id),
  usergroup: (node) => mention(node.usergroup_id),
  broadcast: (node) => mention(node.range),
  channel: (node) => channelMention(node.channel_id),
};

export function rich(node) {
  const styles = Object.keys(STYLES).filter((style) => node.style?.[style] === true);
  return styles.reduce((inner, style) => h(STYLES[style], null, inner), RICH[node.type](node));
}

export function markdown(node) {
  if (typeof node === "string") return node;
  const [tag, attributes, ...rest] = node;
  const children = rest.map(markdown);
  if (tag === "a") return link(attributes.href, children);
  if (tag === "img") return remoteImage(attributes.src, rest[0]);
  if (tag === "table") return h(".table", null, h("table", null, children));
  return h(tag, { start: attributes.start, "data-align": attributes.style?.split(":")[1] }, children);
}
