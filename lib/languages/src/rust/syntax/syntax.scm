[(line_comment) (block_comment)] @comment
[(string_literal) (raw_string_literal) (char_literal)] @string
[(line_comment inner: (_)) (block_comment inner: (_))] @file_comment
(doc_comment) @doc
(inner_attribute_item) @file_attribute
([(attribute_item (attribute . (identifier) @_key)) (inner_attribute_item (attribute . (identifier) @_key))] @condition
  (#eq? @_key "cfg"))
[(shorthand_field_initializer) (field_pattern !pattern)] @shorthand

[(function_item name: (_) @name) (function_signature_item name: (_) @name)] @definition.function
[(struct_item name: (_) @name) (enum_item name: (_) @name) (union_item name: (_) @name)
 (trait_item name: (_) @name) (type_item name: (_) @name) (associated_type name: (_) @name)] @definition.type
[(const_item name: (_) @name) (static_item name: (_) @name) (field_declaration name: (_) @name)
 (let_declaration pattern: (identifier) @name)] @definition.variable
(mod_item name: (_) @name) @definition.module
(mod_item name: (_) @file_module !body)
(mod_item body: (_) @inline_module)
(macro_definition name: (_) @name) @definition.macro
(impl_item type: (_) @name) @definition.block
(impl_item trait: (_)) @trait_block
(enum_variant name: (_) @name) @definition.variant
(enum_variant value: (_) @number)
(enum_variant body: (_) @unnumbered)
(enum_variant_list) @numbered
(field_declaration name: (_) @field)

[(function_item body: (_) @body) (closure_expression body: (_) @body)]
(function_item !return_type body: (_) @body.typed)
((function_item return_type: (_) @_result body: (_) @body.typed) (#not-match? @_result "impl "))
(trait_item bounds: (trait_bounds [(type_identifier) (scoped_type_identifier) (generic_type)] @base))
[(impl_item trait: (_) @bound) (trait_bounds) @bound (dynamic_type) @bound (abstract_type) @bound]

(use_declaration) @import
(use_declaration (visibility_modifier)) @export_list
(use_declaration argument: [(identifier) (scoped_identifier) (use_wildcard)] @item)
(use_list [(identifier) (scoped_identifier) (self) (use_wildcard)] @item)
(use_as_clause path: (_) @item.name alias: (_) @item.alias) @item
(use_wildcard) @wildcard

(let_declaration value: (_) @effect)
((macro_invocation macro: (identifier) @_macro (token_tree . (string_literal . (string_content) @path .) .))
  (#any-of? @_macro "include" "include_str" "include_bytes"))
((attribute (identifier) @_key value: (string_literal . (string_content) @path .)) (#eq? @_key "path"))
