//! A Rust file's items, sorted into the test side and the source side.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, Item, Meta, Stmt, Token, UseTree};

use super::rust_parse::{self, Unreadable};
use crate::tree::is_one_of;

/// One item. A module is its heading alone, and a `use` is one path.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    /// The modules around it with their `cfg` attributes, and the functions and `impl` blocks.
    pub(super) scope: Vec<String>,
    pub(super) kind: Kind,
    /// The name that it brings into its scope, or for an `impl` the type's.
    pub(super) name: String,
    pub(super) words: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// A `#[test]` function, or a macro call that holds some.
    Test,
    /// `mod name;` with no attributes.
    BareModule,
    /// A private `use`.
    Import,
    Impl,
    /// Any other item with a name.
    Named,
    /// A macro call, an attribute, or anything else of unknown effect.
    Opaque,
}

#[derive(Default)]
pub(super) struct Sides {
    pub(super) tests: Vec<Entry>,
    pub(super) source: Vec<Entry>,
    scope: Vec<String>,
    in_tests: bool,
}

impl Sides {
    /// Splits `text`. With `is_test_file`, everything in it is on the test side.
    pub(super) fn new(text: &str, is_test_file: bool) -> Result<Self, Unreadable> {
        let (file, broken) = rust_parse::parse(text)?;
        let mut sides =
            Self { in_tests: is_test_file || is_for_tests(&file.attrs), ..Self::default() };
        for attribute in file.attrs.iter().filter(|it| !it.path().is_ident("doc")) {
            sides.push(Kind::Opaque, String::new(), attribute.to_token_stream());
        }
        sides.scope.extend(conditions(&file.attrs));
        for item in file.items {
            sides.add(item);
        }
        for tokens in broken {
            // Always source, so that the red step cannot leave a syntax error in the frozen tests.
            sides.in_tests = false;
            sides.push(Kind::Opaque, String::new(), tokens.clone());
            if mentions_tests(&tokens) {
                sides.in_tests = true;
                sides.push(Kind::Opaque, String::new(), tokens);
            }
        }
        sides.tests.sort();
        sides.source.sort();
        Ok(sides)
    }

    fn push(&mut self, kind: Kind, name: String, tokens: TokenStream) {
        let entry =
            Entry { scope: self.scope.clone(), kind, name, words: rust_parse::words(tokens) };
        if self.in_tests { self.tests.push(entry) } else { self.source.push(entry) }
    }

    fn add(&mut self, mut item: Item) {
        let (outer_side, outer_depth) = (self.in_tests, self.scope.len());
        self.in_tests |= is_test_item(&item);
        match item {
            Item::Mod(syn::ItemMod { attrs, vis, ident, content, .. }) => {
                let own = attrs.iter().filter(|it| !it.path().is_ident("doc")).collect::<Vec<_>>();
                let is_bare = own.is_empty() && content.is_none();
                let (kind, inline) =
                    (if is_bare { Kind::BareModule } else { Kind::Named }, content.is_some());
                self.push(kind, ident.to_string(), quote!(#(#own)* #vis mod #ident #inline));
                self.scope.push(ident.to_string());
                self.scope.extend(conditions(&attrs));
                content.into_iter().flat_map(|(_, items)| items).for_each(|item| self.add(item));
            }
            Item::Use(syn::ItemUse { attrs, vis, leading_colon, tree, .. }) => {
                let kind = if matches!(vis, syn::Visibility::Inherited) {
                    Kind::Import
                } else {
                    Kind::Named
                };
                self.add_imports(kind, quote!(#(#attrs)* #vis use #leading_colon), "", &tree);
            }
            _ => {
                let (kind, name) = describe(&item);
                self.scope.push(name.clone());
                visit_mut::visit_item_mut(self, &mut item);
                self.scope.pop();
                self.push(kind, name, item.into_token_stream());
            }
        }
        self.in_tests = outer_side;
        self.scope.truncate(outer_depth);
    }

    fn add_imports(&mut self, kind: Kind, start: TokenStream, parent: &str, tree: &UseTree) {
        let name = match tree {
            UseTree::Path(syn::UsePath { ident, tree, .. }) => {
                return self.add_imports(kind, quote!(#start #ident::), &ident.to_string(), tree);
            }
            UseTree::Group(group) => {
                return group
                    .items
                    .iter()
                    .for_each(|it| self.add_imports(kind, start.clone(), parent, it));
            }
            UseTree::Name(name) if name.ident == "self" => parent.to_owned(),
            UseTree::Name(name) => name.ident.to_string(),
            UseTree::Rename(rename) => rename.rename.to_string(),
            UseTree::Glob(_) => "*".to_owned(),
        };
        self.push(kind, name, quote!(#start #tree));
    }

    /// Moves a member of a source item to the test side, if its attributes put it there.
    fn takes(&mut self, member: TokenStream) -> bool {
        let is_taken = !self.in_tests && is_for_tests(&leading_attributes(member.clone()));
        if is_taken {
            // A method has no scope of its own, so it counts as named in the whole file.
            let words = rust_parse::words(member);
            let mut from_keyword =
                words.iter().skip_while(|word| !is_one_of(word, "fn const type"));
            let name = from_keyword.find(|word| !is_one_of(word, "fn const type")).cloned();
            let kind = if name.is_some() { Kind::Named } else { Kind::Opaque };
            self.tests.push(Entry {
                scope: self.scope.clone(),
                kind,
                name: name.unwrap_or_default(),
                words,
            });
        }
        is_taken
    }
}

impl VisitMut for Sides {
    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        block
            .stmts
            .retain(|it| !matches!(it, Stmt::Item(item) if self.takes(item.to_token_stream())));
        visit_mut::visit_block_mut(self, block);
        // rustfmt sorts imports, and may add a `;` after a closing `return`.
        block.stmts.sort_by_cached_key(|statement| match statement {
            Stmt::Item(Item::Use(import)) => Some(import.to_token_stream().to_string()),
            _ => None,
        });
        if let Some(Stmt::Expr(Expr::Return(_) | Expr::Break(_) | Expr::Continue(_), semicolon)) =
            block.stmts.iter_mut().rfind(|statement| !matches!(statement, Stmt::Item(_)))
        {
            *semicolon = None;
        }
    }

    fn visit_use_group_mut(&mut self, group: &mut syn::UseGroup) {
        visit_mut::visit_use_group_mut(self, group);
        let mut trees: Vec<UseTree> = std::mem::take(&mut group.items).into_iter().collect();
        trees.sort_by_cached_key(|tree| tree.to_token_stream().to_string());
        group.items.extend(trees);
    }

    fn visit_item_mod_mut(&mut self, module: &mut syn::ItemMod) {
        if let Some((_, items)) = &mut module.content {
            items.retain(|item| !self.takes(item.to_token_stream()));
        }
        visit_mut::visit_item_mod_mut(self, module);
    }

    fn visit_item_impl_mut(&mut self, block: &mut syn::ItemImpl) {
        block.items.retain(|item| !self.takes(item.to_token_stream()));
        visit_mut::visit_item_impl_mut(self, block);
    }

    fn visit_item_trait_mut(&mut self, block: &mut syn::ItemTrait) {
        block.items.retain(|item| !self.takes(item.to_token_stream()));
        visit_mut::visit_item_trait_mut(self, block);
    }

    /// rustfmt drops the comma after an arm when it adds braces.
    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        arm.comma = Some(<Token![,]>::default());
        visit_mut::visit_arm_mut(self, arm);
    }
}

fn describe(item: &Item) -> (Kind, String) {
    let name = match item {
        Item::Fn(it) if it.attrs.iter().any(|attribute| marks_test(&attribute.meta)) => {
            return (Kind::Test, it.sig.ident.to_string());
        }
        Item::Macro(_) if is_test_item(item) && holds_tests(item) => {
            return (Kind::Test, String::new());
        }
        Item::Impl(it) => {
            let name = rust_parse::words(it.self_ty.to_token_stream()).into_iter().next();
            return (Kind::Impl, name.unwrap_or_default());
        }
        Item::Fn(it) => &it.sig.ident,
        Item::Const(syn::ItemConst { ident, .. })
        | Item::Enum(syn::ItemEnum { ident, .. })
        | Item::Macro(syn::ItemMacro { ident: Some(ident), .. })
        | Item::Static(syn::ItemStatic { ident, .. })
        | Item::Struct(syn::ItemStruct { ident, .. })
        | Item::Trait(syn::ItemTrait { ident, .. })
        | Item::Type(syn::ItemType { ident, .. }) => ident,
        _ => return (Kind::Opaque, String::new()),
    };
    (Kind::Named, name.to_string())
}

pub(super) fn is_test_item(item: &Item) -> bool {
    match item {
        Item::Mod(module) => is_for_tests(&module.attrs),
        // It would take the place of the standard macro in every test below it.
        Item::Macro(syn::ItemMacro { ident: Some(name), .. })
            if is_one_of(&name.to_string(), "assert assert_eq assert_ne") =>
        {
            true
        }
        _ => holds_tests(item) || is_for_tests(&leading_attributes(item.to_token_stream())),
    }
}

/// Whether it is a call such as `proptest! { #[test] fn ... }`, and not a macro's definition.
fn holds_tests(item: &Item) -> bool {
    let Item::Macro(syn::ItemMacro { ident: None, mac, .. }) = item else { return false };
    rust_parse::words(mac.tokens.clone()).windows(4).any(|words| words == ["#", "[", "test", "]"])
}

/// Whether an attribute among `tokens` names `test`.
fn mentions_tests(tokens: &TokenStream) -> bool {
    let words = rust_parse::words(tokens.clone());
    let mut attributes = words.split(|word| word == "#").skip(1);
    attributes.any(|rest| rest.iter().take_while(|word| *word != "]").any(|word| word == "test"))
}

pub(super) fn leading_attributes(tokens: TokenStream) -> Vec<Attribute> {
    let parser = |input: syn::parse::ParseStream<'_>| {
        let attributes = Attribute::parse_outer(input)?;
        input.parse::<TokenStream>().map(|_| attributes)
    };
    syn::parse::Parser::parse2(parser, tokens).unwrap_or_default()
}

/// The attributes that can switch off everything beneath them.
fn conditions(attributes: &[Attribute]) -> impl Iterator<Item = String> {
    let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    conditions.map(|attribute| rust_parse::words(attribute.meta.to_token_stream()).concat())
}

pub(super) fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().map(|attribute| &attribute.meta).any(|meta| {
        marks_test(meta) || (meta.path().is_ident("cfg") && arguments(meta).iter().any(needs_test))
    })
}

fn marks_test(meta: &Meta) -> bool {
    let name = meta.path().segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
    is_one_of(&name, "test rstest test_case test_matrix proptest quickcheck")
        || name.ends_with("_test")
        || (name == "cfg_attr" && arguments(meta).iter().skip(1).any(marks_test))
}

/// Whether a `cfg` predicate can only hold in a test build.
fn needs_test(predicate: &Meta) -> bool {
    let (path, inner) = (predicate.path(), arguments(predicate));
    path.is_ident("test")
        || path.is_ident("doctest")
        || (path.is_ident("all") && inner.iter().any(needs_test))
        || (path.is_ident("any") && !inner.is_empty() && inner.iter().all(needs_test))
}

fn arguments(meta: &Meta) -> Punctuated<Meta, Token![,]> {
    let list = meta.require_list();
    list.and_then(|list| list.parse_args_with(Punctuated::parse_terminated)).unwrap_or_default()
}
