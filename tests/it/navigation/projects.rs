//! One small project in each language. All have a function `area` with a caller `describe` in
//! another file, a function `total` beside it, a local `factor` around a call of it, a comment and
//! a string that say "area", and a `Shape` with two implementations that each have a `size`.

pub const PYTHON: &str = r#"
    //- pyproject.toml
    [project]
    name = "app"
    [tool.ruff]
    //- app/__init__.py
    from .shapes import area

    __all__ = ["area"]
    //- app/shapes.py
    import math


    # The area of a rectangle.
    def area(width: float, height: float) -> float:
        return width * height


    def total(width: float) -> float:
        return math.floor(area(width, width))


    class Shape:
        def size(self) -> float:
            return 0


    class Square(Shape):
        def size(self) -> float:
            return 4


    class Circle(Shape):
        def size(self) -> float:
            return 3
    //- app/report.py
    from app.shapes import Square, area


    def describe() -> str:
        factor = 2
        return "é😀 area" + str(area(2, 3) * factor + Square().size())
    "#;

pub const TYPESCRIPT: &str = r#"
    //- tsconfig.json
    {"compilerOptions": {"strict": true, "module": "esnext", "moduleResolution": "bundler"}}
    //- src/shapes.ts
    // The area of a rectangle.
    export function area(width: number, height: number): number {
      return width * height;
    }

    export function total(width: number): number {
      return Math.floor(area(width, width));
    }

    export interface Shape {
      size(): number;
    }

    export class Square implements Shape {
      size(): number {
        return 4;
      }
    }

    export class Circle implements Shape {
      size(): number {
        return 3;
      }
    }
    //- src/index.ts
    export { area, Square } from "./shapes";
    //- src/report.ts
    import { area, Square } from "./index";

    export function describe(): string {
      const factor = 2;
      return "é😀 area" + (area(2, 3) * factor + new Square().size());
    }
    "#;

pub const GO: &str = r#"
    //- go.mod
    module example.com/app

    go 1.22
    //- shapes/shapes.go
    package shapes

    import "math"

    // The Area of a rectangle.
    func Area(width, height float64) float64 {
    	return width * height
    }

    func Total(width float64) float64 {
    	return math.Floor(Area(width, width))
    }

    type Shape interface {
    	Size() float64
    }

    type Square struct{}

    func (s *Square) Size() float64 {
    	return 4
    }

    type Circle struct{}

    func (c Circle) Size() float64 {
    	return 3
    }
    //- report/report.go
    package report

    import geo "example.com/app/shapes"

    func Describe() (string, float64) {
    	square := &geo.Square{}
    	return "é😀 Area", geo.Area(2, 3) + square.Size()
    }
    "#;

pub const RUST: &str = r#"
    //- Cargo.toml
    [package]
    name = "app"
    edition = "2021"
    //- src/lib.rs
    pub mod report;
    pub mod shapes;
    //- src/shapes.rs
    // The area of a rectangle.
    pub fn area(width: f64, height: f64) -> f64 {
        width * height
    }

    pub fn total(width: f64) -> f64 {
        area(width, width).floor()
    }

    pub trait Shape {
        fn size(&self) -> f64;
    }

    pub struct Square;

    impl Shape for Square {
        fn size(&self) -> f64 {
            4.0
        }
    }

    pub struct Circle;

    impl Shape for Circle {
        fn size(&self) -> f64 {
            3.0
        }
    }
    //- src/report.rs
    use crate::shapes::{area, Shape, Square};

    pub fn describe() -> (&'static str, f64) {
        let factor = 2.0;
        ("é😀 area", area(2.0, 3.0) * factor + Square.size())
    }
    "#;

pub const CPP: &str = r#"
    //- compile_flags.txt
    -xc++
    //- shapes.h
    #pragma once

    // The area of a rectangle.
    int area(int width, int height);
    int total(int width);

    struct Shape {
      virtual int size() const = 0;
    };

    struct Square : Shape {
      Square();
      ~Square() {}
      int size() const override;
    };

    struct Circle : Shape {
      int size() const override { return 3; }
    };
    //- shapes.cpp
    #include "shapes.h"
    #include <stdlib.h>

    int area(int width, int height) {
      return width * height;
    }

    int total(int width) {
      return atoi("1") * area(width, width);
    }

    Square::Square() {}

    int Square::size() const {
      return 4;
    }
    //- report.cpp
    #include "shapes.h"

    int describe() {
      int factor = 2;
      return sizeof("é😀 area") + area(2, 3) * factor + Square().size();
    }
    "#;
