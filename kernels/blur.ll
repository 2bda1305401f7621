; ModuleID = 'blur.c'
source_filename = "blur.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable
define dso_local void @blur(ptr nocapture noundef readonly %0, ptr nocapture noundef writeonly %1) local_unnamed_addr #0 !dbg !10 {
    #dbg_value(ptr %0, !18, !DIExpression(), !30)
    #dbg_value(ptr %1, !19, !DIExpression(), !30)
    #dbg_value(i32 0, !20, !DIExpression(), !31)
  br label %3, !dbg !32

3:                                                ; preds = %2, %10
  %4 = phi i64 [ 0, %2 ], [ %11, %10 ]
    #dbg_value(i64 %4, !20, !DIExpression(), !31)
  %5 = mul i64 %4, 104
  %6 = getelementptr inbounds i8, ptr %0, i64 %5
    #dbg_value(i32 0, !22, !DIExpression(), !33)
  %7 = mul i64 %4, 96
  %8 = getelementptr i8, ptr %1, i64 %7, !dbg !34
  br label %13, !dbg !34

9:                                                ; preds = %10
  ret void, !dbg !35

10:                                               ; preds = %13
  %11 = add nuw nsw i64 %4, 1, !dbg !36
    #dbg_value(i64 %11, !20, !DIExpression(), !31)
  %12 = icmp eq i64 %11, 20, !dbg !37
  br i1 %12, label %9, label %3, !dbg !32, !llvm.loop !38

13:                                               ; preds = %3, %13
  %14 = phi i64 [ 0, %3 ], [ %45, %13 ]
    #dbg_value(i64 %14, !22, !DIExpression(), !33)
  %15 = getelementptr inbounds i32, ptr %6, i64 %14, !dbg !42
    #dbg_value(ptr %15, !25, !DIExpression(), !43)
  %16 = load i32, ptr %15, align 4, !dbg !44, !tbaa !45
  %17 = getelementptr inbounds i8, ptr %15, i64 8, !dbg !49
  %18 = load i32, ptr %17, align 4, !dbg !49, !tbaa !45
  %19 = add nsw i32 %18, %16, !dbg !50
  %20 = getelementptr inbounds i8, ptr %15, i64 208, !dbg !51
  %21 = load i32, ptr %20, align 4, !dbg !51, !tbaa !45
  %22 = add nsw i32 %19, %21, !dbg !52
  %23 = getelementptr inbounds i8, ptr %15, i64 216, !dbg !53
  %24 = load i32, ptr %23, align 4, !dbg !53, !tbaa !45
  %25 = add nsw i32 %22, %24, !dbg !54
    #dbg_value(i32 %25, !28, !DIExpression(), !43)
  %26 = getelementptr inbounds i8, ptr %15, i64 4, !dbg !55
  %27 = load i32, ptr %26, align 4, !dbg !55, !tbaa !45
  %28 = getelementptr inbounds i8, ptr %15, i64 104, !dbg !56
  %29 = load i32, ptr %28, align 4, !dbg !56, !tbaa !45
  %30 = add nsw i32 %29, %27, !dbg !57
  %31 = getelementptr inbounds i8, ptr %15, i64 112, !dbg !58
  %32 = load i32, ptr %31, align 4, !dbg !58, !tbaa !45
  %33 = add nsw i32 %30, %32, !dbg !59
  %34 = getelementptr inbounds i8, ptr %15, i64 212, !dbg !60
  %35 = load i32, ptr %34, align 4, !dbg !60, !tbaa !45
  %36 = add nsw i32 %33, %35, !dbg !61
    #dbg_value(i32 %36, !29, !DIExpression(), !43)
  %37 = shl nsw i32 %36, 1, !dbg !62
  %38 = add nsw i32 %25, %37, !dbg !63
  %39 = getelementptr inbounds i8, ptr %15, i64 108, !dbg !64
  %40 = load i32, ptr %39, align 4, !dbg !64, !tbaa !45
  %41 = shl nsw i32 %40, 2, !dbg !65
  %42 = add nsw i32 %38, %41, !dbg !66
  %43 = ashr i32 %42, 4, !dbg !67
  %44 = getelementptr i32, ptr %8, i64 %14, !dbg !68
  store i32 %43, ptr %44, align 4, !dbg !69, !tbaa !45
  %45 = add nuw nsw i64 %14, 1, !dbg !70
    #dbg_value(i64 %45, !22, !DIExpression(), !33)
  %46 = icmp eq i64 %45, 24, !dbg !71
  br i1 %46, label %10, label %13, !dbg !34, !llvm.loop !72
}

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}
!llvm.ident = !{!9}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "Debian clang version 19.1.7 (3~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "blur.c", directory: ".", checksumkind: CSK_MD5, checksum: "7a44600af58bf2b0a227bf7674cc8fc0")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!9 = !{!"Debian clang version 19.1.7 (3~deb12u1)"}
!10 = distinct !DISubprogram(name: "blur", scope: !1, file: !1, line: 4, type: !11, scopeLine: 4, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !17)
!11 = !DISubroutineType(types: !12)
!12 = !{null, !13, !16}
!13 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !14, size: 64)
!14 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !15)
!15 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!16 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !15, size: 64)
!17 = !{!18, !19, !20, !22, !25, !28, !29}
!18 = !DILocalVariable(name: "in", arg: 1, scope: !10, file: !1, line: 4, type: !13)
!19 = !DILocalVariable(name: "out", arg: 2, scope: !10, file: !1, line: 4, type: !16)
!20 = !DILocalVariable(name: "y", scope: !21, file: !1, line: 5, type: !15)
!21 = distinct !DILexicalBlock(scope: !10, file: !1, line: 5, column: 3)
!22 = !DILocalVariable(name: "x", scope: !23, file: !1, line: 6, type: !15)
!23 = distinct !DILexicalBlock(scope: !24, file: !1, line: 6, column: 5)
!24 = distinct !DILexicalBlock(scope: !21, file: !1, line: 5, column: 3)
!25 = !DILocalVariable(name: "p", scope: !26, file: !1, line: 7, type: !13)
!26 = distinct !DILexicalBlock(scope: !27, file: !1, line: 6, column: 34)
!27 = distinct !DILexicalBlock(scope: !23, file: !1, line: 6, column: 5)
!28 = !DILocalVariable(name: "corners", scope: !26, file: !1, line: 8, type: !15)
!29 = !DILocalVariable(name: "sides", scope: !26, file: !1, line: 9, type: !15)
!30 = !DILocation(line: 0, scope: !10)
!31 = !DILocation(line: 0, scope: !21)
!32 = !DILocation(line: 5, column: 3, scope: !21)
!33 = !DILocation(line: 0, scope: !23)
!34 = !DILocation(line: 6, column: 5, scope: !23)
!35 = !DILocation(line: 12, column: 1, scope: !10)
!36 = !DILocation(line: 5, column: 28, scope: !24)
!37 = !DILocation(line: 5, column: 21, scope: !24)
!38 = distinct !{!38, !32, !39, !40, !41}
!39 = !DILocation(line: 11, column: 5, scope: !21)
!40 = !{!"llvm.loop.mustprogress"}
!41 = !{!"llvm.loop.unroll.disable"}
!42 = !DILocation(line: 7, column: 34, scope: !26)
!43 = !DILocation(line: 0, scope: !26)
!44 = !DILocation(line: 8, column: 21, scope: !26)
!45 = !{!46, !46, i64 0}
!46 = !{!"int", !47, i64 0}
!47 = !{!"omnipotent char", !48, i64 0}
!48 = !{!"Simple C/C++ TBAA"}
!49 = !DILocation(line: 8, column: 28, scope: !26)
!50 = !DILocation(line: 8, column: 26, scope: !26)
!51 = !DILocation(line: 8, column: 35, scope: !26)
!52 = !DILocation(line: 8, column: 33, scope: !26)
!53 = !DILocation(line: 8, column: 43, scope: !26)
!54 = !DILocation(line: 8, column: 41, scope: !26)
!55 = !DILocation(line: 9, column: 19, scope: !26)
!56 = !DILocation(line: 9, column: 26, scope: !26)
!57 = !DILocation(line: 9, column: 24, scope: !26)
!58 = !DILocation(line: 9, column: 34, scope: !26)
!59 = !DILocation(line: 9, column: 32, scope: !26)
!60 = !DILocation(line: 9, column: 42, scope: !26)
!61 = !DILocation(line: 9, column: 40, scope: !26)
!62 = !DILocation(line: 10, column: 38, scope: !26)
!63 = !DILocation(line: 10, column: 34, scope: !26)
!64 = !DILocation(line: 10, column: 52, scope: !26)
!65 = !DILocation(line: 10, column: 50, scope: !26)
!66 = !DILocation(line: 10, column: 46, scope: !26)
!67 = !DILocation(line: 10, column: 59, scope: !26)
!68 = !DILocation(line: 10, column: 7, scope: !26)
!69 = !DILocation(line: 10, column: 23, scope: !26)
!70 = !DILocation(line: 6, column: 30, scope: !27)
!71 = !DILocation(line: 6, column: 23, scope: !27)
!72 = distinct !{!72, !34, !73, !40, !41}
!73 = !DILocation(line: 11, column: 5, scope: !23)
