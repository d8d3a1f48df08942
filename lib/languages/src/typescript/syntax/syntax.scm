(comment) @comment
[(string) (template_string) (regex)] @string
(template_substitution) @code
((comment) @directive @file_comment (#match? @directive "^/// *<|^// *@ts-(no)?check"))
((comment) @names_in_text (#match? @names_in_text "@(type|param|returns?|satisfies|link|import)"))
(predefined_type) @built_in

[(function_declaration name: (_) @name) (generator_function_declaration name: (_) @name)
 (function_signature name: (_) @name) (method_definition name: (_) @name)
 (method_signature name: (_) @name) (abstract_method_signature name: (_) @name)] @definition.function
[(class_declaration name: (_) @name) (abstract_class_declaration name: (_) @name)
 (interface_declaration name: (_) @name) (type_alias_declaration name: (_) @name)
 (enum_declaration name: (_) @name)] @definition.type
(internal_module name: (identifier) @name) @definition.module
[(variable_declarator name: (identifier) @name) (public_field_definition name: (_) @name)
 (property_signature name: (_) @name)] @definition.variable
(variable_declarator name: (object_pattern (shorthand_property_identifier_pattern) @definition.binding))
(variable_declarator name: (object_pattern (pair_pattern value: (identifier) @definition.binding)))
(variable_declarator name: (array_pattern (identifier) @definition.binding))
(enum_body name: (_) @definition.variant)
(enum_assignment name: (_) @name value: (_) @number) @definition.variant
(enum_body) @numbered

[(function_declaration body: (_) @body) (generator_function_declaration body: (_) @body)
 (function_expression body: (_) @body) (generator_function body: (_) @body)
 (arrow_function body: (_) @body) (method_definition body: (_) @body)]
[(function_declaration return_type: (_) body: (_) @body.typed)
 (function_expression return_type: (_) body: (_) @body.typed)
 (arrow_function return_type: (_) body: (_) @body.typed)
 (method_definition return_type: (_) body: (_) @body.typed)]
(method_definition name: (_) @_name body: (_) @body.typed (#eq? @_name "constructor"))
(extends_clause value: (_) @base)
(implements_clause (_) @base)
(extends_type_clause type: (_) @base)
[(type_annotation) (type_arguments) (type_parameters) (implements_clause)
 (interface_declaration) (type_alias_declaration)] @type_only

(import_statement) @import
(import_statement source: (string (string_fragment) @import.module))
(import_require_clause (identifier) @item source: (string (string_fragment) @import.module))
(import_clause (identifier) @item)
(namespace_import (identifier) @item.name @namespace) @item
(import_specifier name: (_) @item.name alias: (_)? @item.alias) @item
(export_statement source: (string (string_fragment) @import.module)) @import @export_list
(export_statement (export_clause) !source) @import @export_list @export
(export_specifier) @export.item
(export_statement "*") @wildcard
(export_statement ["default" "="]) @unnamed_export
((assignment_expression left: (member_expression) @_left) @unnamed_export (#eq? @_left "module.exports"))
(export_statement value: (identifier) @only_named)
((assignment_expression left: (_) @_left right: [(identifier) (object)] @only_named) (#match? @_left "^(module\\.)?exports\\b"))
((variable_declarator value: (call_expression function: (identifier) @_callee)) @only_named (#eq? @_callee "require"))
(module name: (string (string_fragment) @import.module))
((call_expression function: [(import) (identifier)] @_callee
   arguments: (arguments . [(string (string_fragment) @import.module) (template_string . (string_fragment) @import.module .)]))
  (#any-of? @_callee "import" "require"))

[(pair key: (property_identifier) @property @label) (object (shorthand_property_identifier) @property)
 (object (method_definition name: (_) @property))]
(assignment_expression left: (member_expression object: (this) property: (_) @outliving))
[(assignment_expression left: (identifier) @rebinding) (augmented_assignment_expression left: (identifier) @rebinding)
 (update_expression argument: (identifier) @rebinding)]
((call_expression function: (_) @_callee arguments: (_) @lookup) (#match? @_callee "spyOn$"))

(call_expression function: (_) @effect)
(decorator [(identifier) (member_expression)] @effect)

; Paths that are relative to the file.
((import_statement source: (string (string_fragment) @path)) (#match? @path "^\\."))
((export_statement source: (string (string_fragment) @path)) (#match? @path "^\\."))
((call_expression function: (_) @_callee arguments: (arguments . (string (string_fragment) @path)))
  (#match? @_callee "^(import|require|require\\.resolve|import\\.meta\\.(glob|resolve)|(vi|jest)\\.(\\w*[mM]ock\\w*|\\w+Actual))$")
  (#match? @path "^\\."))
((call_expression function: (_) @_callee arguments: (arguments . (string (string_fragment) @mock)))
  (#match? @_callee "^(vi|jest)\\.(mock|doMock|unstable_mockModule)$"))
((new_expression constructor: (_) @_class arguments: (arguments . (string . (string_fragment) @path .) . (_) @place.known))
  (#eq? @_class "URL") (#eq? @place.known "import.meta.url"))
((call_expression function: (_) @_callee arguments: (arguments . (_) @place.known . (string . (string_fragment) @path .)))
  (#match? @_callee "^(path\\.)?(join|resolve)$") (#any-of? @place.known "__dirname" "import.meta.dirname"))
((variable_declarator name: (identifier) @_name) @place.known (#any-of? @_name "__dirname" "__filename" "require"))
((identifier) @place (#any-of? @place "__dirname" "__filename"))
((member_expression object: (meta_property) property: (_) @_key) @place (#any-of? @_key "url" "dirname" "filename"))
