// The two panes: a channel or the home page, and a thread beside it.

import { drawBlocks } from "./blocks.js";
import { Composer } from "./composer.js";
import { arrange, byId, h, icon, iconButton, redraw } from "./dom.js";
import { avatar, drawMessage } from "./message.js";
import { act, channelById, go, hasUnreadReplies, markRead, me, nameOf, postsIn, titleOf, view, world } from "./store.js";

class Pane {
  #articles = new Map();
  #following = true;
  #place;

  constructor(id, label) {
    this.header = h("header");
    this.intro = h(".intro");
    this.list = h(".messages", { role: "log" });
    this.scroller = h(".scroller", { onscroll: () => this.#scrolled() }, this.list);
    this.above = h(".above");
    this.composer = new Composer(label);
    this.element = byId(id);
    this.element.append(this.header, this.scroller, this.above, this.composer.element);
    // Unfolding something is a wish to read it, not to be carried past it.
    this.list.addEventListener("click", (event) => {
      if (!event.target.closest("summary")) return;
      this.#following = false;
      requestAnimationFrame(() => this.#scrolled());
    });
    const observer = new ResizeObserver(() => this.#follow());
    observer.observe(this.list);
    observer.observe(this.scroller);
  }

  #scrolled() {
    const { scrollHeight, scrollTop, clientHeight } = this.scroller;
    if (scrollHeight - scrollTop - clientHeight < 40) this.#following = true;
    else if (scrollTop < this.lastTop) this.#following = false;
    this.lastTop = scrollTop;
  }

  #follow() {
    if (this.#following) this.scroller.scrollTop = this.scroller.scrollHeight;
  }

  /** Returns whether this is another place than the last. */
  enter(place, following = true) {
    if (place === this.#place) return false;
    this.#place = place;
    this.#following = following;
    this.scroller.scrollTop = 0;
    this.#articles.clear();
    return true;
  }

  drawPosts(posts, inThread) {
    const last = posts.at(-1);
    if (last && !this.#articles.has(last.ts) && (last.user === view.user || last.is_ephemeral)) this.#following = true;
    const articles = posts.map((post) => {
      const article = this.#articles.get(post.ts) ?? h(post.is_ephemeral ? "article.message.ephemeral" : "article.message");
      this.#articles.set(post.ts, article);
      const options = { inThread, unreadReplies: !inThread && hasUnreadReplies(post) };
      article.classList.toggle("open", !inThread && post.ts === view.thread);
      redraw(article, [post.arrival, options], () => drawMessage(post, options));
      return article;
    });
    arrange(this.list, inThread ? articles : [this.intro, ...articles]);
    this.#follow();
  }
}

const main = new Pane("channel", "Message");
const side = new Pane("thread", "Reply");

function audience(channel) {
  if (channel.kind === "im") return "Only you and the bot can read this.";
  if (channel.shared) return "A guest and another company can read this channel, so the bot is careful what it shows here.";
  if (channel.kind === "channel") return "Every full member of the workspace can read this channel.";
  return "Only its members can read this conversation.";
}

function drawChannel(channel) {
  const direct = channel.kind === "im";
  const bot = nameOf(world.state.bot);
  const title = titleOf(channel);
  const written = channel.kind === "channel" || channel.kind === "group" ? `#${title}` : title;
  const posts = postsIn(channel.id, null);
  const entered = main.enter(`${view.user}/${channel.id}`);
  redraw(main.header, [channel, title], () => [
    h("h1", null, direct ? avatar(world.state.bot) : icon(channel.kind), title),
    channel.shared && h("span.tag.shared", null, "Shared outside"),
    h("span.purpose", null, channel.purpose),
    h(".faces", { title: channel.members.map(nameOf).join(", ") }, !direct && channel.members.map((id) => avatar(id))),
  ]);
  redraw(main.intro, [channel, title], () => [
    h("h2", null, direct ? `Ask ${bot} anything` : `Welcome to ${written}`),
    h("p", null, direct ? "" : `Type a request below, and ${bot} answers in its thread. `, audience(channel)),
  ]);
  main.drawPosts(posts, false);
  markRead(channel.id, null, posts);

  const starters = direct || channel.id === "C0SHOP" ? world.state.suggestions : [];
  const prompts = (channel.prompts.length ? channel.prompts : starters.map((text) => ({ title: text, message: text })))
    .filter(({ message }) => !posts.some((post) => post.user === view.user && post.text.endsWith(message)));
  redraw(main.above, prompts, () => prompts.map(({ title, message }) =>
    h("button.suggestion", { onclick: () => main.composer.send(message) }, title)));
  main.composer.show({ channel: channel.id, thread: null, mention: direct ? null : true, placeholder: `Message ${written}` });
  if (entered) main.composer.box.focus();
}

function drawHome() {
  const { home } = me();
  main.enter(`${view.user}/home`, false);
  redraw(main.header, "home", () => h("h1", null, icon("home"), "Home"));
  redraw(main.intro, [view.user, home], () =>
    h(".home", null, home ? drawBlocks(home.blocks, { channel: "", ts: home.id }) : h("p", null, "The bot has published nothing here yet.")));
  main.drawPosts([], false);
}

function drawThread(channel, root) {
  const replies = postsIn(channel.id, root.ts);
  const entered = side.enter(`${view.user}/${channel.id}/${root.ts}`);
  redraw(side.header, titleOf(channel), () => [
    h("h2", null, "Thread"), h("span.purpose", null, titleOf(channel)), iconButton("close", "Close thread", () => go({ thread: null })),
  ]);
  side.drawPosts([root, ...replies], true);
  markRead(channel.id, root.ts, replies);

  const place = { channel: channel.id, thread: root.ts };
  const working = world.state.working.includes(`${channel.id}/${root.ts}`);
  redraw(side.above, [working, place], () => working &&
    h(".working", null, h("span.status.in_progress", null, icon("in_progress")), `${nameOf(world.state.bot)} is working…`,
      h("button.button", { onclick: () => act("stop", place) }, "Stop")));
  const joined = replies.some((post) => post.user === world.state.bot);
  side.composer.show({ ...place, mention: channel.kind === "im" ? null : !joined, placeholder: "Reply…" });
  if (entered) side.composer.box.focus();
}

export function drawPanes() {
  const channel = channelById(view.channel);
  const root = !view.home && world.posts.get(`${view.channel}/${view.thread}`);
  side.element.hidden = !root;
  main.above.hidden = main.composer.element.hidden = view.home;
  if (root) drawThread(channel, root);
  else side.enter(null);
  if (view.home) drawHome();
  else drawChannel(channel);
}
