((block_comment) @names_in_text (#match? @names_in_text "@(link|see|throws)"))

[(method_declaration name: (_) @name) (constructor_declaration name: (_) @name)] @definition.function
[(class_declaration name: (_) @name) (interface_declaration name: (_) @name) (enum_declaration name: (_) @name)
 (record_declaration name: (_) @name) (annotation_type_declaration name: (_) @name)] @definition.type
(variable_declarator name: (_) @name) @definition.variable
(formal_parameters) @undeclared
(enum_constant name: (_) @name) @definition.variant
(enum_body) @numbered
[(method_declaration body: (_) @body @body.typed) (constructor_declaration body: (_) @body @body.typed)
 (lambda_expression body: (_) @body @body.typed) (static_initializer (block) @body @body.typed)]
(superclass (_) @base)
[(super_interfaces (type_list (_) @base)) (extends_interfaces (type_list (_) @base))]

(import_declaration) @import
(import_declaration (scoped_identifier) @item .)
(import_declaration (asterisk)) @wildcard

((method_invocation name: (_) @_callee arguments: (_) @lookup) (#match? @_callee "^get(Declared)?(Method|Field)$"))
(variable_declarator value: (method_invocation name: (_) @effect))
