; ModuleID = 'gemm.c'
source_filename = "gemm.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable
define dso_local void @gemm(ptr nocapture noundef readonly %0, ptr nocapture noundef readonly %1, ptr nocapture noundef %2) local_unnamed_addr #0 !dbg !10 {
    #dbg_value(ptr %0, !18, !DIExpression(), !29)
    #dbg_value(ptr %1, !19, !DIExpression(), !29)
    #dbg_value(ptr %2, !20, !DIExpression(), !29)
    #dbg_value(i32 0, !21, !DIExpression(), !30)
  br label %4, !dbg !31

4:                                                ; preds = %3, %16
  %5 = phi i64 [ 0, %3 ], [ %17, %16 ]
    #dbg_value(i64 %5, !21, !DIExpression(), !30)
    #dbg_value(i32 0, !23, !DIExpression(), !32)
  %6 = mul i64 %5, 48
  %7 = getelementptr i8, ptr %0, i64 %6, !dbg !33
  %8 = mul i64 %5, 80
  %9 = getelementptr i8, ptr %2, i64 %8
  br label %11, !dbg !33

10:                                               ; preds = %16
  ret void, !dbg !34

11:                                               ; preds = %4, %19
  %12 = phi i64 [ 0, %4 ], [ %20, %19 ]
    #dbg_value(i64 %12, !23, !DIExpression(), !32)
  %13 = getelementptr i32, ptr %7, i64 %12
    #dbg_value(i32 0, !26, !DIExpression(), !35)
  %14 = mul i64 %12, 80
  %15 = getelementptr i8, ptr %1, i64 %14, !dbg !36
  br label %22, !dbg !36

16:                                               ; preds = %19
  %17 = add nuw nsw i64 %5, 1, !dbg !37
    #dbg_value(i64 %17, !21, !DIExpression(), !30)
  %18 = icmp eq i64 %17, 10, !dbg !38
  br i1 %18, label %10, label %4, !dbg !31, !llvm.loop !39

19:                                               ; preds = %22
  %20 = add nuw nsw i64 %12, 1, !dbg !43
    #dbg_value(i64 %20, !23, !DIExpression(), !32)
  %21 = icmp eq i64 %20, 12, !dbg !44
  br i1 %21, label %16, label %11, !dbg !33, !llvm.loop !45

22:                                               ; preds = %11, %22
  %23 = phi i64 [ 0, %11 ], [ %31, %22 ]
    #dbg_value(i64 %23, !26, !DIExpression(), !35)
  %24 = load i32, ptr %13, align 4, !dbg !47, !tbaa !49
  %25 = getelementptr i32, ptr %15, i64 %23, !dbg !53
  %26 = load i32, ptr %25, align 4, !dbg !53, !tbaa !49
  %27 = mul nsw i32 %26, %24, !dbg !54
  %28 = getelementptr i32, ptr %9, i64 %23, !dbg !55
  %29 = load i32, ptr %28, align 4, !dbg !56, !tbaa !49
  %30 = add nsw i32 %29, %27, !dbg !56
  store i32 %30, ptr %28, align 4, !dbg !56, !tbaa !49
  %31 = add nuw nsw i64 %23, 1, !dbg !57
    #dbg_value(i64 %31, !26, !DIExpression(), !35)
  %32 = icmp eq i64 %31, 20, !dbg !58
  br i1 %32, label %19, label %22, !dbg !36, !llvm.loop !59
}

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}
!llvm.ident = !{!9}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "Debian clang version 19.1.7 (3~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "gemm.c", directory: ".", checksumkind: CSK_MD5, checksum: "4d87f6ba12e8d96f43c41d8c3c1a813f")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!9 = !{!"Debian clang version 19.1.7 (3~deb12u1)"}
!10 = distinct !DISubprogram(name: "gemm", scope: !1, file: !1, line: 4, type: !11, scopeLine: 4, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !17)
!11 = !DISubroutineType(types: !12)
!12 = !{null, !13, !13, !16}
!13 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !14, size: 64)
!14 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !15)
!15 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!16 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !15, size: 64)
!17 = !{!18, !19, !20, !21, !23, !26}
!18 = !DILocalVariable(name: "a", arg: 1, scope: !10, file: !1, line: 4, type: !13)
!19 = !DILocalVariable(name: "b", arg: 2, scope: !10, file: !1, line: 4, type: !13)
!20 = !DILocalVariable(name: "c", arg: 3, scope: !10, file: !1, line: 4, type: !16)
!21 = !DILocalVariable(name: "i", scope: !22, file: !1, line: 5, type: !15)
!22 = distinct !DILexicalBlock(scope: !10, file: !1, line: 5, column: 3)
!23 = !DILocalVariable(name: "k", scope: !24, file: !1, line: 6, type: !15)
!24 = distinct !DILexicalBlock(scope: !25, file: !1, line: 6, column: 5)
!25 = distinct !DILexicalBlock(scope: !22, file: !1, line: 5, column: 3)
!26 = !DILocalVariable(name: "j", scope: !27, file: !1, line: 7, type: !15)
!27 = distinct !DILexicalBlock(scope: !28, file: !1, line: 7, column: 7)
!28 = distinct !DILexicalBlock(scope: !24, file: !1, line: 6, column: 5)
!29 = !DILocation(line: 0, scope: !10)
!30 = !DILocation(line: 0, scope: !22)
!31 = !DILocation(line: 5, column: 3, scope: !22)
!32 = !DILocation(line: 0, scope: !24)
!33 = !DILocation(line: 6, column: 5, scope: !24)
!34 = !DILocation(line: 9, column: 1, scope: !10)
!35 = !DILocation(line: 0, scope: !27)
!36 = !DILocation(line: 7, column: 7, scope: !27)
!37 = !DILocation(line: 5, column: 28, scope: !25)
!38 = !DILocation(line: 5, column: 21, scope: !25)
!39 = distinct !{!39, !31, !40, !41, !42}
!40 = !DILocation(line: 8, column: 54, scope: !22)
!41 = !{!"llvm.loop.mustprogress"}
!42 = !{!"llvm.loop.unroll.disable"}
!43 = !DILocation(line: 6, column: 30, scope: !28)
!44 = !DILocation(line: 6, column: 23, scope: !28)
!45 = distinct !{!45, !33, !46, !41, !42}
!46 = !DILocation(line: 8, column: 54, scope: !24)
!47 = !DILocation(line: 8, column: 26, scope: !48)
!48 = distinct !DILexicalBlock(scope: !27, file: !1, line: 7, column: 7)
!49 = !{!50, !50, i64 0}
!50 = !{!"int", !51, i64 0}
!51 = !{!"omnipotent char", !52, i64 0}
!52 = !{!"Simple C/C++ TBAA"}
!53 = !DILocation(line: 8, column: 42, scope: !48)
!54 = !DILocation(line: 8, column: 40, scope: !48)
!55 = !DILocation(line: 8, column: 9, scope: !48)
!56 = !DILocation(line: 8, column: 23, scope: !48)
!57 = !DILocation(line: 7, column: 32, scope: !48)
!58 = !DILocation(line: 7, column: 25, scope: !48)
!59 = distinct !{!59, !36, !60, !41, !42}
!60 = !DILocation(line: 8, column: 54, scope: !27)
